// Uses Tarn's C++ API: creates a table, inserts and queries with parameters, and handles an error.

#include <tarn/database.h>

#include <iostream>

int main() {
  tarn::Session session = tarn::Database({.warehouse = "warehouse"}).Connect();
  session.Execute("CREATE OR REPLACE TABLE people (id BIGINT, name STRING)");
  session.ExecuteMany(session.Prepare("INSERT INTO people VALUES (?, ?)"),
                      {{{1}, {"Ada"}}, {{2}, {"Grace"}}});

  tarn::Result result =
      session.Execute(session.Prepare("SELECT name FROM people WHERE id = ?"), {{2}});
  while (result.Next()) std::cout << "Hello, " << result.Text(0).value_or("nobody") << "\n";

  try {
    session.Execute("FROM peeple");
  } catch (const tarn::Error& error) {
    std::cout << "There was an error: " << error.sqlstate() << "\n";
  }
}
