// Preloaded into a process, this hides AVX-512 from it. XLA's flag for that does not reach the
// library that does its matrix products. Linux is asked to trap CPUID, which is then answered here.

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

bool allow_cpuid(bool allowed) {
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, long{allowed}) == 0;
}

void answer_cpuid(int /*signal*/, siginfo_t* /*details*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the instruction pointer comes as a number
  if (std::memcmp(reinterpret_cast<const void*>(registers[REG_RIP]), "\x0f\xa2", 2) != 0) {
    std::signal(SIGSEGV, SIG_DFL);  // a real fault, which will now recur
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0, b = 0, c = 0, d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &=
        ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
           bit_AVX512VPOPCNTDQ);
  }
  if (leaf == 7 && subleaf == 1) a &= ~bit_AVX512BF16;
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

[[gnu::constructor]] void trap_cpuid() {
  struct sigaction action {};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) != 0 || !allow_cpuid(false)) {
    std::perror("AVX-512 cannot be hidden, as this system does not trap CPUID");
    std::_Exit(1);
  }
}

}  // namespace
