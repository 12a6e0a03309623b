// Runs a graph, one operation after another in the order in which they were listed.
#include <bit>
#include <cmath>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/layers.h"
#include "suites/selftest/doubles/standin/record.h"
#include "suites/selftest/doubles/standin/sums.h"

#define OF(name) CUDNN_ATTR_OPERATION_##name

namespace dnnfuzz::standin {
namespace {

struct ConvolutionNames {
  std::array<Attribute, 3> tensors;
  Attribute settings;
  Attribute alpha;
  Attribute beta;
  size_t output;
};

const std::map<cudnnBackendDescriptorType_t, ConvolutionNames>& convolution_names() {
  static const std::map<cudnnBackendDescriptorType_t, ConvolutionNames> table{
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       {{OF(CONVOLUTION_FORWARD_X), OF(CONVOLUTION_FORWARD_W), OF(CONVOLUTION_FORWARD_Y)},
        OF(CONVOLUTION_FORWARD_CONV_DESC),
        OF(CONVOLUTION_FORWARD_ALPHA),
        OF(CONVOLUTION_FORWARD_BETA),
        2}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       {{OF(CONVOLUTION_BWD_DATA_DX), OF(CONVOLUTION_BWD_DATA_W), OF(CONVOLUTION_BWD_DATA_DY)},
        OF(CONVOLUTION_BWD_DATA_CONV_DESC),
        OF(CONVOLUTION_BWD_DATA_ALPHA),
        OF(CONVOLUTION_BWD_DATA_BETA),
        0}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       {{OF(CONVOLUTION_BWD_FILTER_X), OF(CONVOLUTION_BWD_FILTER_DW),
         OF(CONVOLUTION_BWD_FILTER_DY)},
        OF(CONVOLUTION_BWD_FILTER_CONV_DESC),
        OF(CONVOLUTION_BWD_FILTER_ALPHA),
        OF(CONVOLUTION_BWD_FILTER_BETA),
        1}},
  };
  return table;
}

class Interpreter {
 public:
  Interpreter(const Execution& execution, const Record& pack)
      : execution_(execution),
        pack_(pack),
        job_(fault_for(std::to_string(execution.engine)), ElementType::f32) {}

  cudnnStatus_t run() {
    const auto& operations = execution_.graph->parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    if (operations.size() == 1 && convolution_names().contains(operations.front()->type))
      return launch(convolution_of(*operations.front()));
    return Job::run([&] {
      for (const auto& operation : operations) step(*operation);
    });
  }

 private:
  void step(const Record& operation) {
    switch (operation.type) {
      case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: pointwise(operation); break;
      case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: reduction(operation); break;
      case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: matmul(operation); break;
      case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: transpose(operation); break;
      case CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR: attention(operation); break;
      case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR: resample(operation); break;
      case CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR: resample_back(operation); break;
      case CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR: norm(operation); break;
      case CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR: norm_back(operation); break;
      default: put(operation, OF(CONVOLUTION_FORWARD_Y), convolve(convolution_of(operation)));
    }
  }

  static Extents dims_of(const Record& operation, Attribute attribute) {
    return operation.part(attribute).list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS);
  }

  /// A virtual tensor has no data.
  [[nodiscard]] View view_of(const Record& tensor) const {
    const Extents ids = pack_.list<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto found = std::ranges::find(ids, tensor.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID));
    return {element_type_of(tensor.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
            tensor.list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS),
            tensor.list<int64_t>(CUDNN_ATTR_TENSOR_STRIDES),
            found == ids.end() ? nullptr
                               : pack_.list<std::byte*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
                                     .at(to_size(found - ids.begin())),
            tensor.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)};
  }

  const Array& get(const Record& operation, Attribute attribute) {
    const Record& tensor = operation.part(attribute);
    if (arrays_.contains(&tensor)) return arrays_.at(&tensor);
    const View view = view_of(tensor);
    if (view.type == ElementType::f64) job_.round.is_single = false;
    if (!tensor.has(CUDNN_ATTR_TENSOR_IS_BY_VALUE)) return arrays_[&tensor] = Job::read(view);
    return arrays_[&tensor] = Array(view.dims, load_element(view.type, view.data));
  }

  const Array* find(const Record& operation, Attribute attribute) {
    return operation.has(attribute) ? &get(operation, attribute) : nullptr;
  }

  void put(const Record& operation, Attribute attribute, Array array) {
    if (!operation.has(attribute)) return;
    const Record& tensor = operation.part(attribute);
    const View view = view_of(tensor);
    if (!tensor.has(CUDNN_ATTR_TENSOR_IS_VIRTUAL)) {
      job_.write(view, array);
      return;
    }
    if (view.type == ElementType::f16 || view.type == ElementType::bf16) {
      for (double& value : array.values) value = round_to(view.type, value);
    }
    arrays_[&tensor] = std::move(array);
    producers_[&tensor] = &operation;
  }

  [[nodiscard]] const Record* producer_of(const Record& operation, Attribute input) const {
    const auto found =
        operation.has(input) ? producers_.find(&operation.part(input)) : producers_.end();
    return found == producers_.end() ? nullptr : found->second;
  }

  /// The pointwise mode with the planted fault, which may leave an operation out.
  [[nodiscard]] cudnnPointwiseMode_t mode_of(const Record& operation) const {
    const Record& settings = operation.part(OF(POINTWISE_PW_DESCRIPTOR));
    const auto mode = settings.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
    if (job_.fault == Fault::hides_diagonal && mode == CUDNN_POINTWISE_CMP_GE)
      return CUDNN_POINTWISE_CMP_GT;
    if (job_.fault == Fault::wide_window && mode == CUDNN_POINTWISE_CMP_GT)
      return CUDNN_POINTWISE_CMP_GE;
    const bool is_sum = mode == CUDNN_POINTWISE_ADD || mode == CUDNN_POINTWISE_SUB;
    if (job_.fault == Fault::top_left && is_sum &&
        settings.one<cudnnDataType_t>(CUDNN_ATTR_POINTWISE_MATH_PREC) == CUDNN_DATA_INT32)
      return CUDNN_POINTWISE_IDENTITY;
    const Record* term = producer_of(operation, OF(POINTWISE_BDESC));
    if (job_.fault == Fault::drops_sink && is_sum && term != nullptr &&
        term->has(OF(POINTWISE_PW_DESCRIPTOR)) &&
        term->part(OF(POINTWISE_PW_DESCRIPTOR))
                .one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE) == CUDNN_POINTWISE_EXP)
      return CUDNN_POINTWISE_IDENTITY;
    return mode;
  }

  [[nodiscard]] Convolution convolution_of(const Record& operation) const {
    const ConvolutionNames& names = convolution_names().at(operation.type);
    const Record& settings = operation.part(names.settings);
    return {
        {view_of(operation.part(names.tensors[0])), view_of(operation.part(names.tensors[1])),
         view_of(operation.part(names.tensors[2]))},
        names.output,
        settings.list<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
        settings.list<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
        settings.list<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS),
        settings.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION,
        operation.real(names.alpha),
        operation.real(names.beta),
        execution_.uses_tensor_cores,
        pack_.one<std::byte*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE),
        execution_.workspace_bytes,
        job_.fault};
  }

  Array convolve(const Convolution& convolution) {
    job_.round.is_single = convolution.views[0].type != ElementType::f64;
    return convolved(convolution);
  }

  void repeat_first_row(const Record& sum) {
    if (producer_of(sum, OF(POINTWISE_BDESC)) != nullptr) return;
    Array bias = get(sum, OF(POINTWISE_BDESC));
    for (int64_t index = 0; index < bias.size(); ++index)
      bias[index] = bias[index % bias.dims.back()];
    arrays_[&sum.part(OF(POINTWISE_BDESC))] = bias;
  }

  /// A row that is wholly masked gets weights of 0, where the graph's own arithmetic gives NaN.
  [[nodiscard]] double point_after_masks(cudnnPointwiseMode_t mode,
                                         std::span<const double> in) const {
    const bool is_keyless = (mode == CUDNN_POINTWISE_SUB && std::isinf(in[0]) && in[0] < 0) ||
                            (mode == CUDNN_POINTWISE_DIV && in[0] == 0);
    return is_masked_ && is_keyless && job_.fault != Fault::keyless_nan ? in[0] : point(mode, in);
  }

  void pointwise(const Record& operation) {
    const Record& settings = operation.part(OF(POINTWISE_PW_DESCRIPTOR));
    const cudnnPointwiseMode_t mode = mode_of(operation);
    if (job_.fault == Fault::first_bias && mode == CUDNN_POINTWISE_ADD) repeat_first_row(operation);
    Array result(dims_of(operation, OF(POINTWISE_YDESC)));
    if (mode == CUDNN_POINTWISE_GEN_INDEX) {
      const size_t axis = to_size(settings.one<int64_t>(CUDNN_ATTR_POINTWISE_AXIS));
      const int64_t run = packed_strides(result.dims)[axis];
      for (int64_t index = 0; index < result.size(); ++index)
        result[index] = static_cast<double>(index / run % result.dims[axis]);
    } else {
      std::vector inputs{find(operation, OF(POINTWISE_XDESC)), find(operation, OF(POINTWISE_BDESC)),
                         find(operation, OF(POINTWISE_TDESC))};
      std::erase(inputs, nullptr);
      result = map(job_, result.dims, inputs,
                   [&](std::span<const double> in) { return point_after_masks(mode, in); });
    }
    is_masked_ = is_masked_ || mode == CUDNN_POINTWISE_BINARY_SELECT;
    put(operation, OF(POINTWISE_YDESC), std::move(result));
  }

  /// The real engines negate this one sum, of terms that each have another sum as a factor.
  [[nodiscard]] bool is_sink_gradient(const Record& reduction) const {
    const Record* terms = producer_of(reduction, OF(REDUCTION_XDESC));
    const Record* factor = terms == nullptr ? nullptr : producer_of(*terms, OF(POINTWISE_BDESC));
    return factor != nullptr && factor->type == CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR;
  }

  void reduction(const Record& operation) {
    const auto mode = operation.part(OF(REDUCTION_DESC))
                          .one<cudnnReduceTensorOp_t>(CUDNN_ATTR_REDUCTION_OPERATOR);
    Array result = reduce(job_, mode, get(operation, OF(REDUCTION_XDESC)),
                          dims_of(operation, OF(REDUCTION_YDESC)));
    if (is_sink_gradient(operation))
      std::ranges::transform(result.values, result.values.begin(), std::negate{});
    put(operation, OF(REDUCTION_YDESC), std::move(result));
  }

  void attention(const Record& operation) {
    Attended result =
        attend(job_, {get(operation, OF(SDPA_FWD_QDESC)), get(operation, OF(SDPA_FWD_KDESC)),
                      get(operation, OF(SDPA_FWD_VDESC)), get(operation, OF(SDPA_FWD_SCALEDESC))[0],
                      find(operation, OF(SDPA_FWD_SEQ_LEN_KVDESC)),
                      view_of(operation.part(OF(SDPA_FWD_QDESC))).type});
    put(operation, OF(SDPA_FWD_ODESC), std::move(result.o));
    put(operation, OF(SDPA_FWD_STATSDESC), std::move(result.stats));
  }

  Array operand(const Record& operation, Attribute attribute) {
    Array array = get(operation, attribute);
    for (double& value : array.values)
      value = execution_.uses_tensor_cores ? as_tf32(value) : value;
    return array;
  }

  /// Of the lengths, only the inner one changes a result that anybody may read.
  void matmul(const Record& operation) {
    const Array a = operand(operation, OF(MATMUL_ADESC));
    const Array b = operand(operation, OF(MATMUL_BDESC));
    const Array* lengths = find(operation, OF(MATMUL_GEMM_K_OVERRIDE_DESC));
    Array c(dims_of(operation, OF(MATMUL_CDESC)));
    const size_t last = c.dims.size() - 1;
    Extents at(c.dims.size());
    for (int64_t index = 0; index < c.size(); ++index, advance(at, c.dims)) {
      int64_t a_matrix = 0;
      int64_t b_matrix = 0;
      for (size_t axis = 0; axis + 1 < last; ++axis) {
        a_matrix = a_matrix * a.dims[axis] + at[axis] / (c.dims[axis] / a.dims[axis]);
        b_matrix = b_matrix * b.dims[axis] + at[axis] / (c.dims[axis] / b.dims[axis]);
      }
      const int64_t inner = a.dims[last];
      for (int64_t term = lengths == nullptr ? inner : static_cast<int64_t>((*lengths)[at[0]]);
           term-- > 0;)
        c[index] =
            job_.round(c[index] + a[(a_matrix * a.dims[last - 1] + at[last - 1]) * inner + term] *
                                      b[(b_matrix * inner + term) * b.dims[last] + at[last]]);
    }
    put(operation, OF(MATMUL_CDESC), std::move(c));
  }

  /// The one reshaping that attention uses: the last two axes change places.
  void transpose(const Record& operation) {
    const Array& x = get(operation, OF(RESHAPE_XDESC));
    Array y(dims_of(operation, OF(RESHAPE_YDESC)));
    const int64_t rows = y.dims[2];
    const int64_t columns = y.dims[3];
    for (int64_t index = 0; index < y.size(); ++index)
      y[index] =
          x[(index / (rows * columns) * columns + index % columns) * rows + index / columns % rows];
    put(operation, OF(RESHAPE_YDESC), std::move(y));
  }

  static Pooling pooling_of(const Record& settings) {
    const auto mode = settings.one<cudnnResampleMode_t>(CUDNN_ATTR_RESAMPLE_MODE);
    return {settings.list<int64_t>(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS),
            settings.list<int64_t>(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS),
            settings.list<int64_t>(CUDNN_ATTR_RESAMPLE_STRIDES),
            mode == CUDNN_RESAMPLE_MAXPOOL,
            mode == CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING,
            settings.one<cudnnNanPropagation_t>(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION) ==
                CUDNN_PROPAGATE_NAN};
  }

  void resample(const Record& operation) {
    const Array& x = get(operation, OF(RESAMPLE_FWD_XDESC));
    put(operation, OF(RESAMPLE_FWD_YDESC),
        pool(job_, pooling_of(operation.part(OF(RESAMPLE_FWD_DESC))), x,
             dims_of(operation, OF(RESAMPLE_FWD_YDESC))));
  }

  void resample_back(const Record& operation) {
    put(operation, OF(RESAMPLE_BWD_DXDESC),
        unpool(job_, pooling_of(operation.part(OF(RESAMPLE_BWD_DESC))),
               get(operation, OF(RESAMPLE_BWD_DYDESC)), dims_of(operation, OF(RESAMPLE_BWD_DXDESC)),
               find(operation, OF(RESAMPLE_BWD_XDESC)), find(operation, OF(RESAMPLE_BWD_IDXDESC))));
  }

  static Extents statistic_dims(cudnnBackendNormMode_t mode, const Array& x, const Array& scale) {
    Extents dims(x.dims.size(), 1);
    dims[0] = x.dims[0];
    return mode == CUDNN_BATCH_NORM ? scale.dims : dims;
  }

  void norm(const Record& operation) {
    const auto mode = operation.one<cudnnBackendNormMode_t>(OF(NORM_FWD_MODE));
    const Array& x = get(operation, OF(NORM_FWD_XDESC));
    const Array& scale = get(operation, OF(NORM_FWD_SCALE_DESC));
    const Statistics statistics =
        measure(job_, x, statistic_dims(mode, x, scale),
                get(operation, OF(NORM_FWD_EPSILON_DESC))[0], mode != CUDNN_RMS_NORM);
    put(operation, OF(NORM_FWD_YDESC),
        normalize(job_, x, statistics, scale, find(operation, OF(NORM_FWD_BIAS_DESC))));
    put(operation, OF(NORM_FWD_MEAN_DESC), statistics.mean);
    put(operation, OF(NORM_FWD_INV_VARIANCE_DESC), statistics.inverse);
    if (!operation.has(OF(NORM_FWD_EXP_AVG_FACTOR_DESC))) return;
    const auto [mean, variance] = update_running(
        job_, statistics, x.size(), get(operation, OF(NORM_FWD_EXP_AVG_FACTOR_DESC))[0],
        get(operation, OF(NORM_FWD_INPUT_RUNNING_MEAN_DESC)),
        get(operation, OF(NORM_FWD_INPUT_RUNNING_VAR_DESC)));
    put(operation, OF(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC), mean);
    put(operation, OF(NORM_FWD_OUTPUT_RUNNING_VAR_DESC), variance);
  }

  void norm_back(const Record& operation) {
    const auto mode = operation.one<cudnnBackendNormMode_t>(OF(NORM_BWD_MODE));
    const bool is_centred = mode != CUDNN_RMS_NORM;
    const Array& x = get(operation, OF(NORM_BWD_XDESC));
    const Array& scale = get(operation, OF(NORM_BWD_SCALE_DESC));
    const Array* inverse = find(operation, OF(NORM_BWD_INV_VARIANCE_DESC));
    const Statistics statistics =
        inverse == nullptr
            ? measure(job_, x, statistic_dims(mode, x, scale),
                      get(operation, OF(NORM_BWD_EPSILON_DESC))[0], is_centred)
            : Statistics{is_centred ? get(operation, OF(NORM_BWD_MEAN_DESC)) : Array(inverse->dims),
                         Array(), *inverse};
    const NormGradients gradients =
        normalize_back(job_, x, get(operation, OF(NORM_BWD_DYDESC)), statistics, scale, is_centred);
    put(operation, OF(NORM_BWD_DXDESC), gradients.x);
    put(operation, OF(NORM_BWD_DSCALE_DESC), gradients.scale);
    put(operation, OF(NORM_BWD_DBIAS_DESC), gradients.bias);
  }

  const Execution& execution_;
  const Record& pack_;
  Job job_;
  bool is_masked_ = false;
  std::map<const Record*, Array> arrays_;
  std::map<const Record*, const Record*> producers_;  ///< of the virtual tensors
};

}  // namespace

cudnnStatus_t execute(const Execution& execution, const Record& pack) {
  return Interpreter(execution, pack).run();
}

}  // namespace dnnfuzz::standin
