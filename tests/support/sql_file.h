#pragma once

namespace tarn::test {

// Registers a test for each .test file under tests/sql, once for each table format. A file in a
// format's own folder runs only for that format. A file is a list of records, separated by blank
// lines:
//
//   statement ok            a script; any lines after ---- must be in its summaries and warnings
//   statement error STATE   must fail with that SQLSTATE, and with any lines after ---- in the
//                           message; no file of the warehouse may be added or removed
//   query [rowsort]         the lines after ---- are its rows, with " | " between values
//   file PATH               writes the record's lines, with \n, \r and \xHH unescaped
//   pipeline STATUS WORDS   runs `tarn pipeline WORDS` on the record's lines, or on the last such
//                           record's; it must exit with STATUS, and print any lines after ----
//   shell                   runs the record's lines, which must succeed
//   reopen                  continues as a new process would
//   repeat WORD             runs the rest of the file afresh for each of the record's lines, which
//                           takes the place of WORD
//
// A record whose first line ends with a format's name runs only for that format, and so does a line
// that starts with the name and a colon. Lines that start with # between records are comments.
// In rows, $PWD and $USER stand for the working directory and the user. After the last record, each
// table is recreated from its SHOW CREATE TABLE statement.
//
// A file that applies changes or compacts is run a second time, with workers doing that work.
//
// If TARN_TEST_SETUP is set, it is a script that runs first and moves the catalog `lake` elsewhere,
// with a fresh name in place of $UNIQUE. Paths in the warehouse are then redirected there.
// TARN_TEST_LACKS lists what that setup lacks, and a record whose first line has a listed word is
// skipped. The words are `own`, for the warehouse's own catalog and folder, and `sqlite`, for a
// catalog that can hold Delta tables, tables of files and any name.
void RegisterSqlFiles();

}  // namespace tarn::test
