#pragma once

namespace tarn::test {

// Makes a test of each page of the manual that has examples. On a page, in order:
//
//   ```jsonl PATH or ```csv PATH   writes that file
//   ```sql                         must run
//   ```output                      is what the SQL block before it printed
void RegisterDocExamples();

}  // namespace tarn::test
