#include "pipeline/plan/stream.h"

#include "engine/duck/environment.h"

namespace tarn::pipeline {

TableRefPtr Stream::Bind(dd::Binder& binder, const std::vector<table::Field>& expected,
                         const std::string& alias) const {
  StreamBindings& bindings = StreamBindings::Of(binder.context);
  TableRefPtr ref = bindings.by_stream.at(this).rows(expected, alias);
  bindings.bind_indexes.push_back(binder.GenerateTableIndex().index);
  return ref;
}

StreamBindings& StreamBindings::Of(ClientContext& context) {
  return duck::Install<StreamBindings>(context);
}

}  // namespace tarn::pipeline
