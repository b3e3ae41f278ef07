#pragma once

#include "connector/database.h"

// PostgreSQL 14 and later as a source, through libpq and the server's own pgoutput plugin.
namespace tarn::connector::postgres {

std::vector<std::string> Options();
std::unique_ptr<Database> Connect(const Access& access);

}  // namespace tarn::connector::postgres
