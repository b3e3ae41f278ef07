#pragma once

namespace tarn::catalog {

// The name of the SQLite file system through which Tarn opens its databases.
//
// SQLite's own takes POSIX locks, which belong to a whole process. So a second copy of SQLite
// there, such as Python's, would not see them, and closing a file would release the locks of both
// copies. This one locks the same bytes through open file descriptions, which conflict with either
// kind.
const char* SqliteVfs();

}  // namespace tarn::catalog
