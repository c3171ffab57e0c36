#include "io/prices/type_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "api/resources.h"
#include "base/string_map.h"
#include "base/text.h"
#include "io/prices/csv.h"

namespace berth {
namespace {

struct Column {
  enum class Role : std::uint8_t { unused, name, price, spot_price, zone, capacity_type, allocatable, capacity, label };

  Role role = Role::unused;
  std::string key;  ///< Of its resource or its label.
  std::string title;
};
using Role = Column::Role;

bool names_a_device(std::string_view title) {
  return title.ends_with("/gpu") || title.starts_with("nvidia.com/mig-") || title.starts_with("aws.amazon.com/") ||
         title.starts_with("vpc.amazonaws.com/") || title == "google.com/tpu" || title == "habana.ai/gaudi" ||
         api::is_huge_pages(title);
}

Column column_of(const std::string& title) {
  static const std::map<std::string, Column> known{{"name", {Role::name}},
                                                   {"instancetype", {Role::name}},
                                                   {"node.kubernetes.io/instancetype", {Role::name}},
                                                   {"priceperhour", {Role::price}},
                                                   {"spotpriceperhour", {Role::spot_price}},
                                                   {"zone", {Role::zone}},
                                                   {"topology.kubernetes.io/zone", {Role::zone}},
                                                   {"capacitytype", {Role::capacity_type}},
                                                   {"karpenter.sh/capacitytype", {Role::capacity_type}},
                                                   {"arch", {Role::label, std::string(api::arch_label)}},
                                                   {"cpu", {Role::allocatable, "cpu"}},
                                                   {"memory", {Role::allocatable, "memory"}},
                                                   {"pods", {Role::allocatable, "pods"}},
                                                   {"ephemeralstorage", {Role::allocatable, "ephemeral-storage"}}};
  const Column* usual = find_in(known, absl::StrReplaceAll(lower_case(title), {{" ", ""}, {"_", ""}, {"-", ""}}));
  Column column =
      usual != nullptr ? *usual : Column{.role = names_a_device(title) ? Role::allocatable : Role::label, .key = title};
  for (const auto& [prefix, role] : {std::pair(std::string_view("allocatable."), Role::allocatable),
                                     std::pair(std::string_view("capacity."), Role::capacity)}) {
    column = title.starts_with(prefix) ? Column{.role = role, .key = title.substr(prefix.size())} : column;
  }
  column.title = title;
  return column;
}

/// Of a comma and a point in one number, the last is the decimal one.
std::string with_decimal_point(const std::string& number) {
  const std::size_t last = number.find_last_of(",.");
  if (last == std::string::npos) {
    return number;
  }
  return absl::StrReplaceAll(number.substr(0, last), {{number[last] == ',' ? "." : ",", ""}}) + "." +
         number.substr(last + 1);
}

class TypeTable {
 public:
  explicit TypeTable(std::vector<std::string>& warnings) : warnings_(warnings) {}

  Result<std::vector<api::InstanceType>> read(std::span<const CsvRow> rows) {
    const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
    while (rows.size() > 2 && std::ranges::count_if(rows.front().cells, is_filled) == 1) {
      rows = rows.subspan(1);  // A heading above the table.
    }
    if (rows.size() < 2) {
      return fail(
          "1: expected a row of column names, such as name,pricePerHour,cpu,memory, and then a row for each type");
    }
    BERTH_TRY(read_titles(rows.front(), rows.subspan(1)));
    for (const CsvRow& row : rows.subspan(1)) {
      BERTH_TRY(read_row(row));
    }
    std::vector<api::InstanceType> all;
    all.reserve(types_.size());
    std::ranges::transform(types_, std::back_inserter(all), [](auto& entry) { return std::move(entry.second); });
    return all;
  }

 private:
  [[nodiscard]] bool has(Role role, std::string_view key = "") const {
    return std::ranges::any_of(columns_, [&](const Column& one) { return one.role == role && one.key == key; });
  }

  /// A column of notes is no label.
  void set_aside_notes(const CsvRow& titles, std::span<const CsvRow> rows) {
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      Column& column = columns_[position];
      const auto is_text = [&](const CsvRow& row) {
        return position < row.cells.size() && !api::is_label_value(row.cells[position]);
      };
      if (column.role == Role::label && !column.key.contains('/') &&
          (!api::is_label_key(column.key) || std::ranges::any_of(rows, is_text))) {
        column.role = Role::unused;
        if (!column.title.empty()) {
          warnings_.push_back(fmt::format("{}: the column \"{:.64}\" cannot be a label, and is passed over",
                                          titles.line, column.title));
        }
      }
    }
  }

  /// Such a column would be taken for a label, and its amounts lost.
  [[nodiscard]] Result<> refuse_near_misses(const CsvRow& titles) const {
    for (const Column& column : columns_) {
      const std::string word = lower_case(column.key);
      const bool is_spot_price = word.contains("spot") && word.contains("price");
      if (column.role == Role::label && !word.contains('/') && (word == "gpu" || word == "gpus" || is_spot_price)) {
        return fail("{}: the column \"{:.64}\" is not known; did you mean {}?", titles.line, column.title,
                    is_spot_price ? "spotPricePerHour" : "nvidia.com/gpu");
      }
    }
    return {};
  }

  Result<> read_titles(const CsvRow& titles, std::span<const CsvRow> rows) {
    for (const std::string& title : titles.cells) {
      Column column = column_of(title);
      if (!title.empty() && has(column.role, column.key)) {
        return fail("{}: the column \"{:.64}\" is there twice", titles.line, title);
      }
      if (column.key.contains('/') && !api::is_label_key(column.key)) {
        return fail("{}: the column \"{:.64}\" is not the name of a label", titles.line, title);
      }
      columns_.push_back(std::move(column));
    }
    const auto speaks_of = [&](std::string_view word) {
      return std::ranges::any_of(columns_, [&](const Column& one) {
        return one.role == Role::label && !one.key.contains('/') && lower_case(one.key).contains(word);
      });
    };
    const bool has_price = has(Role::price) || has(Role::spot_price);
    const bool has_size =
        has(Role::allocatable, api::cpu) || has(Role::allocatable, api::memory) || speaks_of("cpu") || speaks_of("mem");
    for (const auto& [is_missing, title] :
         {std::pair(!has(Role::name), "name"),
          std::pair(!has(Role::price) && (speaks_of("price") || speaks_of("cost") || (!has_price && !has_size)),
                    "pricePerHour"),
          std::pair(has_size && !has(Role::allocatable, api::cpu), "cpu"),
          std::pair(has_size && !has(Role::allocatable, api::memory), "memory")}) {
      if (is_missing) {
        return fail(
            "{}: there is no column \"{}\"; the first row must name the columns, as in name,pricePerHour,cpu,memory",
            titles.line, title);
      }
    }
    set_aside_notes(titles, rows);
    return refuse_near_misses(titles);
  }

  /// One row, as it is being read.
  struct Entry {
    api::InstanceType type;
    api::Labels labels;
    std::string zone;
    std::string capacity_type{api::on_demand};
  };

  static Result<> take_amount(const Column& column, const std::string& cell, api::ResourceList& list) {
    const bool is_count = column.key != api::cpu && !api::is_in_bytes(column.key);
    static const RE2 grouped(R"([1-9]\d{0,2}([.,]\d{3})+(m|Mi)?)");
    const std::string text = absl::StrReplaceAll(cell, {{" ", ""}, {"\u00a0", ""}, {"\u202f", ""}, {"iB", "i"}});
    const bool is_grouped = RE2::FullMatch(text, grouped);
    if (is_grouped && is_count) {
      return fail("\"{:.64}\" can be read in two ways; write it with no comma or point", cell);
    }
    const bool has_thousands = is_grouped && (text.ends_with('m') || text.ends_with("Mi"));
    const Result<api::Quantity> amount = api::Quantity::parse(
        has_thousands ? absl::StrReplaceAll(text, {{",", ""}, {".", ""}}) : with_decimal_point(text));
    BERTH_TRY(amount);
    constexpr std::int64_t least_bytes = 1 << 24;
    if (column.key == api::memory && absl::ascii_isdigit(static_cast<unsigned char>(cell.back())) &&
        amount->units() < least_bytes) {
      return fail("\"{:.64}\" is only {}; give it a unit, as in 16Gi", cell,
                  counted(static_cast<std::size_t>(amount->units()), "byte"));
    }
    if (*amount > api::Quantity()) {
      list[column.key] = *amount;
    }
    return {};
  }

  static Result<> take_cell(const Column& column, const std::string& cell, Entry& entry) {
    if (column.role == Role::allocatable || column.role == Role::capacity) {
      return take_amount(column, cell, column.role == Role::capacity ? entry.type.capacity : entry.type.allocatable);
    }
    if (column.role == Role::price || column.role == Role::spot_price) {
      const std::optional<double> price =
          parse_number(with_decimal_point(absl::StrReplaceAll(cell, {{"$", ""}, {" ", ""}, {"\u00a0", ""}})));
      if (!price || *price < 0 || *price > 1e9) {
        return fail("expected a price in dollars, such as 0.096, or an empty cell, and found \"{:.64}\"", cell);
      }
      entry.type.offerings.push_back(
          {.capacity_type = std::string(column.role == Role::price ? "" : api::spot), .price = *price});
      return {};
    }
    if (!api::is_label_value(cell)) {
      return fail("\"{:.80}\" is not a valid label value", cell);
    }
    if (column.role == Role::label) {  // Spreadsheets write booleans in capitals.
      entry.labels[column.key] =
          column.key == api::arch_label
              ? absl::StrReplaceAll(lower_case(cell), {{"x86_64", "amd64"}, {"aarch64", "arm64"}})
              : cell;
      if (cell == "TRUE" || cell == "FALSE") {
        entry.labels[column.key] = lower_case(cell);
      }
    } else if (column.role == Role::capacity_type) {
      entry.capacity_type = lower_case(cell);
    } else {
      (column.role == Role::zone ? entry.zone : entry.type.meta.name) = cell;
    }
    return column.role != Role::capacity_type || entry.capacity_type == api::spot ||
                   entry.capacity_type == api::on_demand
               ? Result<>()
               : fail("expected on-demand or spot, and found \"{}\"", cell);
  }

  /// A pool's limits count what a node has, and not what its pods may use.
  static void complete_size(Entry& entry) {
    api::InstanceType& type = entry.type;
    constexpr std::int64_t usual_pods = 110;
    constexpr double usable_share = 0.925;
    type.allocatable.fill_from({{std::string(api::pods), api::Quantity::from_units(usual_pods)}});
    const auto label = [&](std::string_view name) {
      return parse_integer(entry.labels.value_or(fmt::format("{}{}", api::aws_type_prefix, name), ""));
    };
    type.capacity.fill_from(
        {{std::string(api::cpu),
          api::Quantity::from_units(std::max(label("cpu").value_or(0), type.allocatable[api::cpu].units()))}});
    if (const std::optional<std::int64_t> mebibytes = label("memory"); mebibytes > 0) {
      const auto usable = api::Quantity::from_units(
          Wide{static_cast<std::int64_t>(usable_share * static_cast<double>(*mebibytes))} << 20U);
      type.capacity.fill_from({{std::string(api::memory), std::max(usable, type.allocatable[api::memory])}});
    }
  }

  Result<> read_row(const CsvRow& row) {
    const std::span<const std::string> cells = row.cells;
    if (cells.size() < columns_.size() || !std::ranges::all_of(cells.subspan(columns_.size()), &std::string::empty)) {
      return fail("{}: the row has {}, and the first has {}", row.line, counted(cells.size(), "cell"), columns_.size());
    }
    Entry entry;
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      const Column& column = columns_[position];
      if (const Result<> taken = column.role == Role::unused || cells[position].empty()
                                     ? Result<>()
                                     : take_cell(column, cells[position], entry);
          !taken) {
        return fail("{}: {:.64}: {}", row.line, column.title, taken.error().message);
      }
    }
    api::InstanceType& type = entry.type;
    if (type.meta.name.empty() || type.allocatable.contains(api::cpu) != type.allocatable.contains(api::memory)) {
      return fail("{}: the row has no {}", row.line, type.meta.name.empty() ? "name" : "cpu, or no memory");
    }
    if (type.allocatable.contains(api::cpu)) {
      complete_size(entry);
    } else {
      type.allocatable = {};
    }
    type.meta.labels = Shared(std::move(entry.labels));
    api::InstanceType& known = types_[type.meta.name];
    bool differs = !known.allocatable.empty() && !type.allocatable.empty() && known.allocatable != type.allocatable;
    for (api::Offering& offering : type.offerings) {
      offering.capacity_type = offering.capacity_type.empty() ? entry.capacity_type : offering.capacity_type;
      offering.zone = entry.zone;
      const api::Offering* earlier = known.find_offering(offering.capacity_type, offering.zone);
      differs = differs || (earlier != nullptr && earlier->zone == offering.zone && earlier->price != offering.price);
    }
    known.merge(type);
    return differs ? fail("{}: an earlier row has another price or size for {}", row.line, type.meta.name) : Result<>();
  }

  std::vector<std::string>& warnings_;
  std::vector<Column> columns_;
  std::map<std::string, api::InstanceType> types_;
};

}  // namespace

Result<std::vector<api::InstanceType>> read_type_table(std::string_view text, std::vector<std::string>& warnings) {
  const Result<std::vector<CsvRow>> rows = split_csv(text);
  BERTH_TRY(rows);
  return TypeTable(warnings).read(*rows);
}

}  // namespace berth
