#pragma once

#include <filesystem>

#include "support/memory_store.h"

// tests/fixtures holds warehouses that released versions wrote. Iceberg's paths are absolute, so
// the files are served from memory under kFixtureRoot, where they were written.
namespace tarn::test {

constexpr const char* kFixtureRoot = "/fixture";
// The modification time of every fixture file. Git stores no times, and a stream identifies a file
// partly by its time.
constexpr int64_t kFixtureTimeMs = 1'798'000'000'000;

std::filesystem::path FixtureFolder(const std::string& version);
std::shared_ptr<MemoryStore> LoadFixture(const std::string& version);

}  // namespace tarn::test
