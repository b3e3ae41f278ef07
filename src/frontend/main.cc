#include <malloc.h>

#include "frontend/cli/run.h"

int main(int argc, char** argv) {
  // By default glibc gives large blocks back to the kernel at once, and each batch of a pipeline
  // then spends a seventh of its time on page faults to get them again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
  return tarn::cli::Run(argc, argv);
}
