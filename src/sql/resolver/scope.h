#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "engine/duck/duckdb.h"

namespace tarn::sql {

// Where names that leave out their catalog or namespace are looked up.
struct Home {
  std::string catalog;
  std::string ns;
  // In a stored view: its catalog, and what its query calls that.
  catalog::Catalog* view_catalog = nullptr;
  std::string view_catalog_name;
};

// The session's current namespace or, while a stored view is being bound, that view's.
class Scope : public dd::ClientContextState {
 public:
  // Puts the scope inside a view for as long as it lives. Fails if the view is inside itself.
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

  // Set while an error that names the view at fault passes up through the views around that one.
  // The error cannot say so itself, since DuckDB's binder keeps only its text.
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

// Sets the current namespace. Both names are exact.
void Use(ClientContext& context, const std::string& catalog, const std::string& ns);

}  // namespace tarn::sql
