// The parts of the manual that are printed from the program's own data.
#pragma once

#include <gmock/gmock.h>

#include "reference/core/files.h"

namespace dnnfuzz {

/// With DNNFUZZ_UPDATE_DOCS=1, it writes the part anew.
inline void expect_generated(const std::string& page_name, const std::string& part,
                             const std::string& text) {
  const std::string path = DNNFUZZ_SOURCE "/docs/" + page_name;
  const std::string page = read_user_file(path, 1 << 20);
  const std::string mark = "<!-- generated: " + part + " -->\n";
  const size_t start = page.find(mark);
  const size_t end = page.find("<!-- end", start);
  ASSERT_LT(start, end) << part;
  const std::string due = page.substr(0, start) + mark + "\n" + text + "\n" + page.substr(end);
  if (std::getenv("DNNFUZZ_UPDATE_DOCS") != nullptr) return write_file(path, due);
  EXPECT_EQ(page, due) << "DNNFUZZ_UPDATE_DOCS=1 writes it anew";
}

}  // namespace dnnfuzz
