#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "engine/duck/duckdb.h"

namespace tarn::sql {

// The default catalog and namespace, in which names that are not fully qualified are looked up.
struct Home {
  std::string catalog;
  std::string ns;
  // Inside a stored view, the catalog that holds the view, and the name that the view's query uses
  // for that catalog.
  catalog::Catalog* view_catalog = nullptr;
  std::string view_catalog_name;
};

// Session state that says where names are resolved: in the session's current namespace or, while a
// stored view is being bound, in the namespace that the view recorded.
class Scope : public dd::ClientContextState {
 public:
  // Makes names resolve inside a view for the lifetime of this object. The constructor fails if the
  // view reads itself, or if views nest too deeply.
  class InView {
   public:
    InView(ClientContext& context, const std::string& name, Home home, bool is_being_defined);
    InView(const InView&) = delete;
    InView& operator=(const InView&) = delete;
    ~InView() { scope_.views_.pop_back(); }

   private:
    Scope& scope_;
  };

  static Scope& Of(ClientContext& context);

  const Home& home() const { return views_.empty() ? current_ : views_.back().home; }
  bool in_view() const { return !views_.empty(); }
  bool is_defining_view() const { return in_view() && views_.back().is_being_defined; }

  // Set while an error that already names the broken view propagates through the enclosing views,
  // so that they do not add their names. The error cannot carry this flag, because DuckDB's binder
  // keeps only an error's text.
  bool has_blamed_view = false;

 private:
  friend void Use(ClientContext& context, const std::string& catalog, const std::string& ns);

  struct Frame {
    std::string name;
    Home home;
    bool is_being_defined;
  };

  Home current_;
  std::vector<Frame> views_;
};

// Sets the session's current namespace. Both names must be spelled exactly as they are stored.
void Use(ClientContext& context, const std::string& catalog, const std::string& ns);

}  // namespace tarn::sql
