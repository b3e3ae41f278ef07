#pragma once

#include "connector/database.h"

// The connector for MySQL 8 and later, and for MariaDB.
namespace tarn::connector::mysql {

std::vector<std::string> Options();
std::unique_ptr<Database> Connect(const Access& access);

}  // namespace tarn::connector::mysql
