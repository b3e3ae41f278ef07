#pragma once

namespace tarn::test {

// Registers a test for each page under docs/, in any subfolder, that has examples. The test is
// named after the page's file. It runs the page's code blocks in order, in one empty folder:
//
//   ```LANGUAGE PATH   writes the block to that file
//   ```sql             must run without an error
//   ```output          must equal what the SQL block before it printed
//   ```console         runs each line that starts with "$ ", and must equal the transcript
//
// Any other block, such as ```text for a syntax summary, is not run.
void RegisterDocExamples();

}  // namespace tarn::test
