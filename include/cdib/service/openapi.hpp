#pragma once

#include <cstddef>
#include <string>

#include "cdib/core/version.hpp"
#include "cdib/service/responder.hpp"

namespace cdib::detail::service {

// The requests get their shared properties and their limits below.
inline constexpr const char* schemas = R"({
  "Id": {"type": ["string", "integer"], "minLength": 1, "maxLength": 4096, "description": "7 and \"7\" are one id"},
  "Time": {"type": ["string", "number"], "description": "ISO 8601, or a number in the model's unit"},
  "History": {
    "history": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}, "description": "Items, oldest first"},
    "times": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Time"}, "description": "One for each item"},
    "types": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}, "description": "One for each item"},
    "user": {"anyOf": [{"$ref": "#/components/schemas/Id"}, {"type": "null"}], "description": "Without a history, the stored one of this user"}
  },
  "Rules": {
    "seen": {"enum": ["auto", "keep", "exclude", null]},
    "unknown": {"enum": ["skip", "fail", null]},
    "allow": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}},
    "deny": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}},
    "only": {"type": ["object", "null"], "description": "A value, or alternatives, by column of the item table", "additionalProperties":
      {"type": ["string", "integer", "boolean", "array", "null"], "items": {"type": ["string", "integer", "boolean"]}}},
    "at_most": {"type": ["object", "null"], "description": "How many items may share a value, by column",
      "additionalProperties": {"type": "integer", "minimum": 1}}
  },
  "List": {
    "k": {"type": ["integer", "null"], "minimum": 1, "default": 10},
    "show": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}, "maxItems": 64, "description": "Columns of the item table"}
  },
  "RecommendRequest": {"type": "object", "additionalProperties": false,
    "anyOf": [{"required": ["history"]}, {"required": ["user"]}],
    "properties": {"candidates": {"type": ["array", "null"], "items": {"$ref": "#/components/schemas/Id"}}}},
  "ScoreRequest": {"type": "object", "additionalProperties": false, "required": ["candidates"],
    "anyOf": [{"required": ["history"]}, {"required": ["user"]}],
    "properties": {"candidates": {"type": "array", "items": {"$ref": "#/components/schemas/Id"}}}},
  "SimilarRequest": {"type": "object", "additionalProperties": false, "required": ["item"],
    "properties": {"item": {"$ref": "#/components/schemas/Id"}}},
  "EventsRequest": {"type": "object", "additionalProperties": false, "required": ["events"], "properties": {
    "events": {"type": "array", "items": {"type": "object", "additionalProperties": false, "required": ["user", "item"], "properties": {
      "user": {"$ref": "#/components/schemas/Id"},
      "item": {"$ref": "#/components/schemas/Id"},
      "time": {"anyOf": [{"$ref": "#/components/schemas/Time"}, {"type": "null"}], "description": "Now, by default"},
      "type": {"anyOf": [{"$ref": "#/components/schemas/Id"}, {"type": "null"}]},
      "id": {"anyOf": [{"$ref": "#/components/schemas/Id"}, {"type": "null"}], "description": "An id that is stored counts no more"}}}}}},
  "Hits": {"type": "array", "items": {"type": "object", "required": ["id", "score"], "properties": {
    "id": {"type": "string"},
    "score": {"type": ["number", "null"], "description": "Null for an unknown item"},
    "show": {"type": "object", "additionalProperties": {"type": "string"}}}}},
  "Recommendations": {"type": "object", "required": ["items", "fell_back", "unknown"], "properties": {
    "items": {"$ref": "#/components/schemas/Hits"},
    "fell_back": {"type": "boolean", "description": "The history had no known item"},
    "unknown": {"type": "integer", "description": "How many of its ids were skipped"}}},
  "Scores": {"type": "object", "required": ["items"], "properties": {"items": {"$ref": "#/components/schemas/Hits"}}},
  "Accepted": {"type": "object", "required": ["accepted", "duplicates"],
    "properties": {"accepted": {"type": "integer"}, "duplicates": {"type": "integer"}}},
  "Deleted": {"type": "object", "required": ["deleted"], "properties": {"deleted": {"type": "integer"}}},
  "Health": {"type": "object", "required": ["status"], "properties": {
    "status": {"const": "ok"}, "version": {"type": "string"}, "model": {"type": "string"}, "items": {"type": "integer"}}},
  "Description": {"type": "object"},
  "Error": {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
})";

inline Json schemas_within(const RequestLimits& limits, std::size_t most_events) {
  Json all = Json::parse(schemas);
  const auto request = [&](const std::string& name) -> Json& { return all[name + "Request"]["properties"]; };
  for (const char* key : {"history", "times", "types"}) all["History"][key]["maxItems"] = limits.history;
  for (const char* key : {"allow", "deny"}) all["Rules"][key]["maxItems"] = limits.list;
  all["List"]["k"]["maximum"] = all["Rules"]["at_most"]["additionalProperties"]["maximum"] = limits.k;
  request("Events")["events"]["maxItems"] = most_events;
  for (const char* name : {"Recommend", "Score"}) {
    request(name)["candidates"]["maxItems"] = limits.list;
    request(name).update(all["History"]);
  }
  for (const char* name : {"Recommend", "Score", "Similar"}) request(name).update(all["Rules"]);
  for (const char* name : {"Recommend", "Similar"}) request(name).update(all["List"]);
  for (const char* name : {"History", "Rules", "List"}) all.erase(name);
  return all;
}

inline Json openapi(const RequestLimits& limits, std::size_t most_events, bool needs_token) {
  Json all{{"openapi", "3.1.0"}, {"info", {{"title", "cdib"}, {"version", version}}}};
  all["components"]["schemas"] = schemas_within(limits, most_events);
  const auto body = [](const std::string& schema, const char* description) {
    Json json{{"description", description}};
    json["content"]["application/json"]["schema"]["$ref"] = "#/components/schemas/" + schema;
    return json;
  };
  const auto route = [&](const char* method, const char* path, const char* name, const char* summary,
                         const std::string& request, const char* response) -> Json& {
    Json& operation = all["paths"][path][method] = {{"operationId", name}, {"summary", summary}};
    if (!request.empty()) (operation["requestBody"] = body(request + "Request", summary))["required"] = true;
    operation["responses"] = {{"200", body(response, "Done")},
                              {"4XX", body("Error", "The request is wrong, or past a limit")},
                              {"503", body("Error", "Too many connections, or the store has failed; send it again")}};
    return operation;
  };
  route("post", "/recommend", "recommend", "The best items for a history or a user", "Recommend", "Recommendations");
  route("post", "/score", "score", "The scores of some items", "Score", "Scores");
  route("post", "/similar", "similar", "The items most like one", "Similar", "Recommendations");
  route("post", "/events", "addEvents", "Store events, and learn from them", "Events", "Accepted");
  route("delete", "/users/{user}", "deleteUser", "Delete a user's events", "", "Deleted")["parameters"] = Json::parse(
      R"([{"name": "user", "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}}])");
  route("get", "/health", "health", "Whether it is up", "", "Health")["security"] = Json::array();
  route("get", "/metrics", "metrics", "Metrics for Prometheus", "", "")["responses"]["200"]["content"] =
      Json::parse(R"({"text/plain": {"schema": {"type": "string"}}})");
  route("get", "/openapi.json", "describe", "This description", "", "Description");
  if (needs_token) {
    all["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
    all["security"][0]["token"] = Json::array();
  }
  return all;
}

}  // namespace cdib::detail::service
