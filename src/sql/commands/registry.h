#pragma once

#include "sql/command.h"

// Each of these functions adds the commands of one file in this folder to the grammar.
namespace tarn::sql {

void AddSessionCommands(Grammar& grammar);
void AddTransactionCommands(Grammar& grammar);
void AddCatalogCommands(Grammar& grammar);
void AddNamespaceCommands(Grammar& grammar);
void AddCreateTableCommand(Grammar& grammar);
void AddTableCommands(Grammar& grammar);
void AddViewCommands(Grammar& grammar);
void AddCommentCommands(Grammar& grammar);
void AddSchemaCommands(Grammar& grammar);
void AddShowCommands(Grammar& grammar);
void AddShowCreateCommand(Grammar& grammar);
void AddDescribeCommands(Grammar& grammar);
void AddStatisticsCommands(Grammar& grammar);
void AddAlterTableCommands(Grammar& grammar);
void AddMaintenanceCommands(Grammar& grammar);
void AddEditCommands(Grammar& grammar);
void AddInsertCommand(Grammar& grammar);
void AddAutoCdcCommand(Grammar& grammar);
void AddReplicaCommands(Grammar& grammar);
void AddMaterializedViewCommands(Grammar& grammar);
void AddDeclarations(Grammar& grammar);

}  // namespace tarn::sql
