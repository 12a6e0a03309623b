// Matrix products: in batches, where either side may be shared, and in groups of rows that each
// meet the weights of their own expert.
#include <map>

#include "reference/core/data.h"
#include "reference/ops/families.h"
#include "reference/ops/scales.h"

namespace dnnfuzz {
namespace {

/// The row of `a`, counted over all its matrices, and the matrix of `b` that give a row of `y`.
using RowSources = std::function<std::pair<int64_t, int64_t>(int64_t row)>;

/// The rows that meet one matrix of `b` are folded into one, and so are that matrix's columns.
Bits product_checksum(const Tensors& tensors, const Data& data, const RowSources& sources,
                      const Box& box) {
  const Extents& dims = tensors[2].dims;
  const int64_t inner = tensors[0].dims[2];
  const Folded a(data.contents[0].values);
  const Folded b =
      Folded(data.contents[1].values).along(box.first[2], 1, axis_weights(dims, box, 2));
  const std::vector<Bits> of_matrices = axis_weights(dims, box, 0);
  const std::vector<Bits> of_rows = axis_weights(dims, box, 1);
  // Matrices of `b` that start at one place in its period are equal.
  std::map<int64_t, Folded::Shifts> rows_by_start;
  for (int64_t matrix = 0; matrix < box.count[0]; ++matrix) {
    for (int64_t row = 0; row < box.count[1]; ++row) {
      const auto [a_row, b_matrix] =
          sources((box.first[0] + matrix) * dims[1] + box.first[1] + row);
      rows_by_start.try_emplace(b_matrix * inner * dims[2] % b.period(), a)
          .first->second.add(a_row * inner, of_matrices[to_size(matrix)] * of_rows[to_size(row)]);
    }
  }
  Bits sum = 0;
  for (const auto& [start, rows] : rows_by_start) {
    const Folded row = a.folded(rows);
    for (int64_t term = 0; term < inner; ++term) sum += row.at(term) * b.at(start + term * dims[2]);
  }
  return sum;
}

class Product {
 public:
  Product(const Case& subject, const Tensors& tensors)
      : inner(subject.integer("inner")),
        columns(subject.integer("columns")),
        a_(tensors, "a"),
        b_(tensors, "b"),
        y_(tensors, "y") {}

  [[nodiscard]] Formula formula(const Tensors& tensors, const RowSources& sources) const {
    const auto put = [*this, sources](const FormulaIo& io, int64_t index) {
      const auto [a_row, b_matrix] = sources(index / columns);
      const int64_t b_start = b_matrix * inner * columns + index % columns;
      Total total = io.total();
      for (int64_t at = 0; at < inner; ++at)
        total.add(a_.operand(io, a_row * inner + at) * b_.operand(io, b_start + at * columns));
      y_.put(io, index, a_.descaled(io, b_.descaled(io, total.product_sum())));
    };
    Formula formula =
        with_maxima(by_element(tensors[y_.place()], 2 * static_cast<double>(inner), put), tensors);
    const bool has_blocks = find_tensor(tensors, "a_row_scales").has_value();
    if (has_blocks || !tensors[0].is_nested() || !tensors[1].is_nested() ||
        std::ranges::max(tensors[2].dims) > longest_folded_axis)
      return formula;
    formula.checksum = [sources](const Tensors& held, const Data& data) {
      return Checksum{
          2, held[2].dims, std::ilogb(product_factor(held)),
          [=, &held, &data](const Box& box) { return product_checksum(held, data, sources, box); }};
    };
    return formula;
  }

  int64_t inner;
  int64_t columns;

 private:
  Scaled a_;
  Scaled b_;
  Scaled y_;
};

DimsOf matrices(const char* name, const char* rows, const char* columns) {
  return [=](const Case& subject) -> Extents {
    return {subject.word("broadcast") == name ? 1 : subject.integer("n"), subject.integer(rows),
            subject.integer(columns)};
  };
}

Formula multiply(const Case& subject, const Tensors& tensors) {
  const Product product(subject, tensors);
  const int64_t rows = subject.integer("rows");
  const int64_t a_count = tensors[0].dims[0];
  const int64_t b_count = tensors[1].dims[0];
  return product.formula(tensors, [=](int64_t row) {
    return std::pair(row % (a_count * rows), row / rows % b_count);
  });
}

void adjust_batches(const Case& subject, Tensors& tensors) {
  if (const auto shared = find_tensor(tensors, subject.word("broadcast")))
    tensors[*shared].batch_axis.reset();
  add_product_scales(subject, tensors, {"a", "b"}, "y");
  if (!subject.is_set("block")) return;
  add_block_scales(tensors, "a", Blocks::in_rows);
  add_block_scales(tensors, "b", Blocks::in_columns);
}

/// Each token takes `top_k` routed rows, which are sorted by expert. A slot is a token and one of
/// its choices. The routed rows hold the last choices first, and each of those in falling order.
struct Routing {
  explicit Routing(const Case& subject)
      : experts(subject.integer("experts")),
        tokens(subject.integer("rows")),
        top_k(subject.integer("top_k")),
        loads(subject.extents("loads")) {}

  [[nodiscard]] int64_t routed_rows() const { return saturating_multiply(tokens, top_k); }
  [[nodiscard]] int64_t slot_of(int64_t routed) const {
    return routed_rows() - 1 - (routed % tokens * top_k + routed / tokens);
  }
  [[nodiscard]] int64_t routed_of(int64_t slot) const {
    const int64_t mirrored = routed_rows() - 1 - slot;
    return mirrored % top_k * tokens + mirrored / top_k;
  }
  [[nodiscard]] int64_t first_row(int64_t expert) const {
    return saturate(Wide{routed_rows()} * repeating_sum(loads, expert) /
                    repeating_sum(loads, experts));
  }
  [[nodiscard]] int64_t expert_of(int64_t routed) const {
    int64_t low = 0;
    for (int64_t high = experts; high - low > 1;) {
      const int64_t middle = low + (high - low) / 2;
      (first_row(middle) <= routed ? low : high) = middle;
    }
    return low;
  }

  int64_t experts;
  int64_t tokens;
  int64_t top_k;
  Extents loads;
};

Formula multiply_groups(const Case& subject, const Tensors& tensors) {
  const Product product(subject, tensors);
  const bool gathers = subject.word("mode") == "gather";
  const bool scatters = subject.word("mode") == "scatter";
  return product.formula(tensors, [=, routing = Routing(subject)](int64_t row) {
    const int64_t routed = scatters ? routing.routed_of(row) : row;
    return std::pair(gathers ? routing.slot_of(routed) / routing.top_k : routed,
                     routing.expert_of(routed));
  });
}

void add_routing(const Case& subject, Tensors& tensors) {
  const Routing routing(subject);
  const auto add = [&](const char* name, const Extents& dims, const auto& entry) {
    tensors.emplace_back(auxiliary(name, ElementType::i32, dims)).table = [=](int64_t index) {
      return static_cast<double>(entry(index));
    };
  };
  const Extents by_row{1, routing.routed_rows(), 1};
  add("first_rows", {routing.experts, 1, 1},
      [=](int64_t expert) { return routing.first_row(expert); });
  if (subject.is_set("mode"))
    add("tokens", by_row, [=](int64_t row) { return routing.slot_of(row) / routing.top_k; });
  if (subject.word("mode") == "scatter")
    add("choices", by_row, [=](int64_t row) { return routing.slot_of(row) % routing.top_k; });
  add_product_scales(subject, tensors, {"a", "b"}, "y");
}

Extents token_dims(const Case& subject) {
  const Routing routing(subject);
  return {1, subject.word("mode") == "gather" ? routing.tokens : routing.routed_rows(),
          subject.integer("inner")};
}

Extents weight_dims(const Case& subject) {
  return {subject.integer("experts"), subject.integer("inner"), subject.integer("columns")};
}

Extents routed_dims(const Case& subject) {
  return {1, Routing(subject).routed_rows(), subject.integer("columns")};
}

const Checks& product_rules() {
  static const Checks rows{
      {{"matmul.no-wider-operand", Api::graph, Demand::limit, Allowed::either, Tier::plan,
        "frontend samples: a narrow operand is widened, and block scales are for FP8 alone"},
       [](const Shapes& shapes) {
         const ElementType type = element_type(shapes.subject.word("type"));
         const auto is_unusual = [&](const Tensor& tensor) {
           return is_fp8(type) ? !is_fp8(tensor.type) : size_of(tensor.type) > size_of(type);
         };
         return is_unusual(shapes["a"]) || is_unusual(shapes["b"]);
       }},
      {{"matmul.row-or-column-major", Api::graph, Demand::limit, Allowed::not_supported, Tier::plan,
        "frontend samples: each operand has a stride of 1 along its rows or its columns"},
       [](const Shapes& shapes) {
         const auto is_scattered = [](const Tensor& tensor) {
           return tensor.strides[1] != 1 && tensor.strides[2] != 1;
         };
         return is_scattered(shapes["a"]) || is_scattered(shapes["b"]);
       }},
  };
  return rows;
}

const Checks& group_rules() {
  static const Checks rows{
      {{"grouped.loads-in-range", Api::graph, Demand::inexpressible, Allowed::either,
        Tier::descriptor, "the first rows are 32-bit data on the device, which no call can check"},
       [](const Shapes& shapes) {
         const Routing routing(shapes.subject);
         return any_below(routing.loads, 0) || !all_fit_int32(routing.loads) ||
                !fits_int32(routing.routed_rows()) || !fits_int32(routing.experts) ||
                (routing.experts > 0 && repeating_sum(routing.loads, routing.experts) == 0);
       }},
      {{"grouped.aligned-tokens", Api::graph, Demand::limit, Allowed::not_supported, Tier::plan,
        "frontend samples: each token starts at a multiple of 4 bytes"},
       [](const Shapes& shapes) {
         const Tensor& tokens = shapes["a"];
         return tokens.strides[1] % 4 * size_of(tokens.type) % 4 != 0;
       }},
      {{"grouped.choices-fit-experts", Api::graph, Demand::limit, Allowed::either, Tier::plan,
        "a token picks each expert at most once"},
       [](const Shapes& shapes) {
         return shapes.subject.integer("top_k") > shapes.subject.integer("experts");
       }},
  };
  return rows;
}

ElementType result_type(const Case& subject) {
  return has_fp8_type(subject) ? ElementType::bf16 : element_type(subject.word("type"));
}

}  // namespace

Family matmul_ops() {
  const Meanings meanings{
      {"rows", "rows of a and of the result"},
      {"inner", "the summed length"},
      {"columns", "columns of b and of the result"},
      {"broadcast", "the operand that all products of the batch share"},
      {"experts", "experts, each with weights of its own"},
      {"top_k", "experts that each token goes to"},
      {"loads", "the experts' shares of the rows; the list repeats"},
      {"mode",
       "whether it gathers each expert's rows from the tokens, or scatters its results back"}};
  const Fields sizes{integer_field("rows", 1), integer_field("inner", 1),
                     integer_field("columns", 1)};
  const auto terms = [](const Case& subject) { return subject.integer("inner"); };
  Operand weights = input("b", weight_dims).retypable();
  // At rank 3 this is column-major, which is how a linear layer keeps its weights.
  weights.layout = [](const Case&) { return Value("nhwc"); };
  return {
      define(
          {
              .name = "matmul",
              .fields = leading_fields(true, {"graph"}) + Fields{integer_field("n", 1)} + sizes +
                        Fields{word_field("broadcast", {"none", "a", "b"}), block_field(),
                               scales_field(), flag_field("amax")},
              .operands = {input("a", matrices("a", "rows", "inner")).batched().retypable(),
                           input("b", matrices("b", "inner", "columns")).batched().retypable(),
                           output("y", matrices("y", "rows", "columns"))
                               .batched()
                               .typed(result_type)
                               .retypable()},
              .rules = {&product_rules(), &block_rules()},
              .formula = multiply,
              .terms = terms,
              .adjust = adjust_batches,
              .own_data = {"dense"},
          },
          {.title = "matrix product",
           .meanings = meanings,
           .sizes = {"n", "rows", "inner", "columns"},
           .card_only_engines = {"0"},
           .everyday_layers = {"type=bf16 rows=512 inner=4096 columns=4096",
                               "type=f16 rows=2048 inner=2048 columns=2048"}}),
      define(
          {
              .name = "matmul.grouped",
              .fields = leading_fields(false, {"graph"}) + Fields{integer_field("experts", 1)} +
                        sizes +
                        Fields{{"loads", FieldKind::list, Extents{1}},
                               ranged_field("top_k", 1, 1, 64),
                               word_field("mode", {"none", "gather", "scatter"}),
                               scales_field()},
              .operands = {input("a", token_dims).retypable(), weights,
                           output("y", routed_dims).typed(result_type).retypable()},
              .rules = {&product_rules(), &group_rules()},
              .formula = multiply_groups,
              .terms = terms,
              .adjust = add_routing,
              .own_data = {"dense"},
          },
          {.title = "grouped matrix product",
           .meanings = meanings,
           .sizes = {"rows", "inner", "columns"},
           .opening_types = {"f16", "bf16"}})};
}

}  // namespace dnnfuzz
