#pragma once

#include "sql/command.h"

namespace tarn::sql {

// What the statements on materialized views ask of the pipeline layer, which lies above this one.
// The session's ClientContext owns the implementation. A table must exist unless noted, and each
// method fails if a table that exists is not a materialized view.
class MaterializedViews : public dd::ClientContextState {
 public:
  static const MaterializedViews& Of(ClientContext& context);

  virtual void CheckIsView(ClientContext& context, const ResolvedTable& table) const = 0;
  // Whether the table is a view that a statement created. It accepts any table.
  virtual bool HasStatement(ClientContext& context, const ResolvedTable& table) const = 0;
  // The statement that created the view. Fails if a pipeline declares the view, as Refresh does.
  virtual std::string TextOf(ClientContext& context, const ResolvedTable& table) const = 0;
  // Creates or replaces the view. `text` is the whole CREATE MATERIALIZED VIEW.
  virtual Outcome Create(ClientContext& context, const ResolvedTable& table,
                         const std::string& text) const = 0;
  virtual Outcome Refresh(ClientContext& context, const ResolvedTable& table,
                          bool is_full) const = 0;
};

}  // namespace tarn::sql
