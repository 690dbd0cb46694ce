// What the runner asks of the machine that it runs on.
#pragma once

#include <cstdint>
#include <ostream>

namespace runner {

// Whether the processor has SME, even while --sme=off hides it from the runtime.
bool has_sme();

// The lines of /proc/cpuinfo that name the cores and their features.
void print_processor(std::ostream& out);

// Threads that start later inherit the cores. Returns how many of them can be used.
int pin_to_cores(uint64_t mask);

// 0 if the system does not tell.
int64_t peak_resident_bytes();

}  // namespace runner
