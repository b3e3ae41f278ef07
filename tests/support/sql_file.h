#pragma once

namespace tarn::test {

// Makes a test of each tests/sql/*.test for each table format, and of each in a format's own folder
// there for that format. Such a file is records with blank lines between them:
//
//   statement ok            a script; any lines after ---- must be in its summaries and warnings
//   statement error STATE   must fail with that SQLSTATE, and with any lines after ---- in the
//                           message; no file of the warehouse may come or go
//   query [rowsort]         the lines after ---- are its rows, with " | " between values
//   file PATH               writes the record's lines, with \n, \r and \xHH unescaped
//   reopen                  goes on as a new process would
//   repeat WORD             runs the rest of the file afresh for each of the record's lines, which
//                           takes the place of WORD
//
// A record whose first line ends with a format's name, and any other line that starts with it and a
// colon, is for that format alone. Lines that start with # between records are comments.
void RegisterSqlFiles();

}  // namespace tarn::test
