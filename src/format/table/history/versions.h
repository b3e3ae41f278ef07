#pragma once

#include <functional>
#include <string>
#include <vector>

#include "format/table/table.h"

// Finding versions, the same way for every format.
namespace tarn::table {

// The number by which users know a version: its number if it has one, or else its id.
int64_t Label(const Version& version);

// The version with that id or, failing that, with that number. Fails if there is none.
const Version& GetVersion(const Table& table, int64_t id_or_number);

// The version that a branch or a tag names. Fails if there is no such branch or tag.
const Version& GetRef(const Table& table, const std::string& name);

// Fails unless `name` is a branch of the table or, if `is_branch` is false, a tag.
void CheckRef(const Table& table, const std::string& name, bool is_branch);

// A time that stands for the present, and so comes after every commit.
constexpr int64_t kPresentMs = 253'402'300'799'999;

// The latest timestamp that a version can have if it was committed by `timestamp_ms`. A writer's
// clock may have run ahead, which gives its commit and all later commits timestamps in the future.
// Those commits have all happened, so a future time includes every version, unless it is exactly
// some version's timestamp.
int64_t LatestTimestampBy(const Table& table, int64_t timestamp_ms);

// The version that was current at that time. Fails if there is none.
const Version& GetVersionAt(const Table& table, int64_t timestamp_ms);

// `last` and its retained ancestors, oldest first. Empty if `last` is null.
std::vector<const Version*> Ancestry(const Table& table, const Version* last);

// Calls `read` with the table, to read about the version `version_id`. A concurrent VACUUM that
// retains the version may remove older records that the loaded table needs to reach it. So if a
// file is missing, `read` is called again with the reloaded table.
void ReadRetainedVersion(const Table& table, int64_t version_id,
                         const std::function<void(const Table&)>& read);

// The name of the flow state at `version`, as a Change::state. Empty if there was no state, or if
// the commit that recorded it has expired.
std::string StateAt(const Table& table, const Version& version);

// A sentence for error messages that says which versions can be read.
std::string DescribeVersions(const Table& table);

}  // namespace tarn::table
