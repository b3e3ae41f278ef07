// Fuzzes the variant code. Any input must be a clear error, or a variant on which the parser, the
// printer and the copier agree.

#include <cstdlib>

#include "encoding/variant/equality.h"
#include "encoding/variant/json_parser.h"
#include "encoding/variant/path.h"
#include "encoding/variant/schema.h"
#include "encoding/variant/text.h"
#include "fuzz/targets.h"

namespace tarn::variant {
namespace {

using fuzz::Succeeds;

constexpr Depth kDepth(100);

std::string Joined(Builder& builder) {
  return std::string(builder.Finish()).append(builder.bytes());
}

std::string KeyOf(const Variant& variant) {
  std::string key;
  AppendEqualityKey(variant, kDepth, key);
  return key;
}

void Decode(std::string_view bytes) {
  const Variant variant = Variant::FromJoined(bytes);
  for (const char* path : {"$.a", "$[1]", "$.b[0].a"}) {
    Succeeds([&] { PathFinder(ParsePath(path)).Find(variant.metadata, variant.value); });
  }
  Succeeds([&] { VariantSchema().Add(variant, kDepth); });
  std::string text;
  Succeeds([&] { AppendJson(variant, kDepth, text); });
  Succeeds([&] { KeyOf(variant); });

  Builder builder;
  builder.Start();
  builder.Copy(variant, kDepth);
  const std::string copy = Joined(builder);
  bool agrees = false;
  Succeeds([&] {
    builder.Start();
    JsonParser().Parse(text, kDepth, builder);
    agrees = KeyOf(Variant::FromJoined(copy)) == KeyOf(variant);
  });
  if (!agrees) std::abort();
}

}  // namespace

}  // namespace tarn::variant

void tarn::fuzz::Variant(std::string_view bytes) {
  Succeeds([&] { variant::Decode(bytes); });
  Succeeds([&] { variant::ParsePath(bytes); });
  variant::Builder builder;
  builder.Start();
  if (!Succeeds([&] { variant::JsonParser().Parse(bytes, variant::kDepth, builder); })) return;
  const std::string parsed = variant::Joined(builder);
  variant::Decode(parsed);

  // An escape forces the general parser, which must agree with the fast parser for plain text.
  builder.Start();
  variant::JsonParser().Parse(Format(R"([{}, "\n"])", bytes), variant::Depth(101), builder);
  const std::string general = variant::Joined(builder);
  const variant::Value first =
      variant::Container(variant::Variant::FromJoined(general).value).At(0);
  if (first.bytes() != variant::Variant::FromJoined(parsed).value.bytes()) std::abort();
}
