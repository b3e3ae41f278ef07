#pragma once

namespace tarn::catalog {

// Registers the SQLite VFS through which Tarn opens its databases, and returns the VFS's name.
//
// SQLite's default VFS takes POSIX locks, which belong to a whole process. A second copy of SQLite
// in the process, such as Python's, would not see those locks, and closing a file would release the
// locks of both copies. This VFS locks the same bytes with open file description locks, which
// conflict with locks of either kind.
const char* SqliteVfs();

}  // namespace tarn::catalog
