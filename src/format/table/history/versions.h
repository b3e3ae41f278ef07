#pragma once

#include <functional>
#include <string>
#include <vector>

#include "format/table/table.h"

// Finding versions, the same way for every format.
namespace tarn::table {

// The number by which users know a version.
int64_t Label(const Version& version);

// The version with that id or, failing that, with that number. A miss is an error.
const Version& GetVersion(const Table& table, int64_t id_or_number);

// The version that a branch or a tag names. A miss is an error.
const Version& GetRef(const Table& table, const std::string& name);

// Fails unless the table has that branch, or that tag.
void CheckRef(const Table& table, const std::string& name, bool is_branch);

// A time that stands for the present, and so comes after every commit.
constexpr int64_t kPresentMs = 253'402'300'799'999;

// The latest timestamp that a version can have, if it was committed by `timestamp_ms`. A writer's
// clock may have run ahead, and later commits are then stamped later still. They have all happened,
// so a time to come means all of them, unless it is the timestamp of one.
int64_t LatestStampBy(const Table& table, int64_t timestamp_ms);

// The version that was current at that time. A miss is an error.
const Version& GetVersionAt(const Table& table, int64_t timestamp_ms);

// `last` and its retained ancestors, oldest first; none if it is null.
std::vector<const Version*> Ancestry(const Table& table, const Version* last);

// Calls `read` with the table, to learn of a version. A VACUUM that keeps the version may have
// taken older records that lead to it. Then `read` is called again, with the table as it is now.
void ReadKept(const Table& table, int64_t version_id,
              const std::function<void(const Table&)>& read);

// What flows remembered at `version`, as a Change::state; empty too if that is no longer known.
std::string StateAt(const Table& table, const Version& version);

// A sentence on the versions that can be read, for errors.
std::string DescribeVersions(const Table& table);

}  // namespace tarn::table
