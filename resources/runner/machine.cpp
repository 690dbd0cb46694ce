#include "machine.h"

#include <elf.h>
#include <sched.h>

#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __aarch64__

namespace {

constexpr uint64_t kSme = 1ULL << 23U;
constexpr uint64_t kSme2 = 1ULL << 37U;
constexpr uint64_t kSme2p1 = 1ULL << 38U;

bool hides_sme = false;

void read_sme_flag(int count, char** words, char** /*environment*/) {
  for (int at = 1; at < count; ++at) {
    hides_sme = hides_sme || std::string_view(words[at]) == "--sme=off";
  }
}

// XNNPACK may choose its kernels while the libraries load, which is before main.
__attribute__((section(".preinit_array"), used)) const auto kReadSmeFlagFirst = &read_sme_flag;

}  // namespace

extern "C" uint64_t __getauxval(uint64_t type);  // NOLINT(bugprone-reserved-identifier): glibc's own

// The runtime learns the processor's features from this function, and finds this one before glibc's.
extern "C" uint64_t getauxval(uint64_t type) {
  const uint64_t value = __getauxval(type);
  return type == AT_HWCAP2 && hides_sme ? value & ~(kSme | kSme2 | kSme2p1) : value;
}

bool runner::has_sme() { return (__getauxval(AT_HWCAP2) & kSme) != 0; }

#else

bool runner::has_sme() { return false; }

#endif

namespace runner {

void print_processor(std::ostream& out) {
  const std::set<std::string> of_each_core = {"CPU implementer", "CPU part"};
  std::set<std::string> of_all_cores = {"model name", "Features", "flags"};
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::string key = line.substr(0, line.find_first_of("\t:"));
    if (of_each_core.count(key) != 0 || of_all_cores.erase(key) != 0) {
      out << line << '\n';
    }
  }
}

int pin_to_cores(uint64_t mask) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (unsigned core = 0; mask != 0; ++core, mask >>= 1U) {
    if ((mask & 1U) != 0) {
      CPU_SET(core, &cores);
    }
  }
  if (sched_setaffinity(0, sizeof cores, &cores) != 0 || sched_getaffinity(0, sizeof cores, &cores) != 0) {
    throw std::runtime_error("none of the cores is available");
  }
  return CPU_COUNT(&cores);
}

// Not by getrusage, whose figure includes the program that started this one.
int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") {
      status >> kibibytes;
    }
  }
  return kibibytes * 1024;
}

}  // namespace runner
