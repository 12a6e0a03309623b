// Ctrl-C and SIGTERM, as a question that any thread can ask.
#pragma once

namespace dnnfuzz::cli {

/// Call it before any thread starts. The signals then stay pending, which is all the state needed.
void hold_interrupts();

bool is_interrupted();

}  // namespace dnnfuzz::cli
