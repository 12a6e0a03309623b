#include "suites/harness/worker/shared_observer.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

namespace dnnfuzz {
namespace {

constexpr size_t handler_stack_bytes = size_t{1} << 16U;

uint64_t faulting_instruction(const ucontext_t& context) {
#ifdef __aarch64__
  return context.uc_mcontext.pc;
#else
  return static_cast<uint64_t>(context.uc_mcontext.gregs[REG_RIP]);
#endif
}

/// Maps the channel anew, which needs no global. The signal is raised again when this returns.
void note_crash(int signal, siginfo_t* /*info*/, void* context) {
  void* shared =
      mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED, channel_descriptor, 0);
  if (shared != MAP_FAILED) {
    auto& activity = *static_cast<Activity*>(shared);
    activity.crashed_in_reference = activity.is_in_reference && syscall(SYS_gettid) != getpid();
    const uint64_t instruction = faulting_instruction(*static_cast<ucontext_t*>(context));
    Dl_info module{};
    if (dladdr(to_pointer(instruction), &module) != 0) {
      const std::string_view path = module.dli_fname;
      auto& letters = activity.site.letters;
      activity.site.size =
          fmt::format_to_n(letters.data(), letters.size(), "{}+{:#x}",
                           path.substr(path.rfind('/') + 1),
                           instruction - reinterpret_cast<uint64_t>(module.dli_fbase))
              .size;
    }
  }
  static_cast<void>(raise(signal));
}

void watch_fatal_signals() {
  stack_t stack{};
  stack.ss_sp = mmap(nullptr, handler_stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  stack.ss_size = handler_stack_bytes;
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = note_crash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGFPE, SIGBUS, SIGILL, SIGABRT, SIGTRAP})
    sigaction(signal, &action, nullptr);
}

}  // namespace

SharedObserver::SharedObserver(Channel& channel)
    : channel_(channel), activity_(channel.activity()) {
  watch_fatal_signals();
}

/// There is one writer, so this needs no locked instruction.
void SharedObserver::tick() {
  activity_.ticks.store(activity_.ticks.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
}

void SharedObserver::enter(const CallName& name) {
  activity_.function.set(name.function);
  activity_.subject.set(name.subject);
  activity_.is_in_call.store(true, std::memory_order_release);
  tick();
}

void SharedObserver::leave() {
  activity_.is_in_call.store(false, std::memory_order_release);
  tick();
}

void SharedObserver::reserve(int64_t bytes) {
  if (reservations_++ > 0) return;
  ring(bytes);
  await_answer();
  tick();
}

void SharedObserver::release() {
  if (--reservations_ == 0) ring(card_is_released);
}

void SharedObserver::reach(Tier tier) {
  activity_.tier = tier;
  if (tier == Tier::descriptor) {
    activity_.allowance.store(0, std::memory_order_relaxed);
    activity_.held_bytes.store(0, std::memory_order_relaxed);
  }
  tick();
}

}  // namespace dnnfuzz
