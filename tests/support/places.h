#pragma once

// The paths of the source tree and of the `tarn` program. Only places.cc has them compiled in, so
// that the compiler cache can serve the other files in any checkout.

#include <filesystem>

namespace tarn::test {

std::filesystem::path SourceRoot();
std::filesystem::path ProgramPath();

}  // namespace tarn::test
