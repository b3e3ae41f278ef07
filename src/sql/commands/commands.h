#pragma once

#include "cdc/auto_cdc.h"
#include "sql/command.h"

namespace tarn::sql {

void AddNamespaceCommands(Grammar& grammar);
void AddTableCommands(Grammar& grammar);
void AddInspectCommands(Grammar& grammar);
void AddInsertCommand(Grammar& grammar);
void AddAutoCdcCommand(Grammar& grammar);

// Ends `outcome`'s summary with the version that a write made, and adds it to the counts.
Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version);

Outcome DescribeApply(const std::string& table, const cdc::Report& report);

// The name in an optional `rule`, or no parts.
Name OptionalName(const Syntax& syntax, std::string_view rule);

}  // namespace tarn::sql
