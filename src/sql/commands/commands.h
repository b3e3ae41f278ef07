#pragma once

#include "cdc/auto_cdc.h"
#include "lake/edit.h"
#include "sql/command.h"

namespace tarn::sql {

void AddNamespaceCommands(Grammar& grammar);
void AddTableCommands(Grammar& grammar);
void AddInspectCommands(Grammar& grammar);
void AddAlterTableCommands(Grammar& grammar);
void AddUpkeepCommands(Grammar& grammar);
void AddEditCommands(Grammar& grammar);
void AddInsertCommand(Grammar& grammar);
void AddAutoCdcCommand(Grammar& grammar);

// Commits what a statement did to a table's rows, unless that is nothing.
std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, lake::Edited& edited,
                                         table::PendingFiles& pending);

// A TarnDuration of at least `least` of its units, in milliseconds.
int64_t ParseDuration(const Syntax& duration, int64_t least);

// Ends `outcome`'s summary with the version that a write made, and adds it to the counts.
Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version);

Outcome DescribeApply(const std::string& table, const cdc::Report& report);

// The name in an optional `rule`, or no parts.
Name OptionalName(const Syntax& syntax, std::string_view rule);

}  // namespace tarn::sql
