// Axis 0 counts samples. Each is cut into pages along `axis`, and ends at its length.
Layout paged(Numbers dims, Numbers strides, size_t axis, int64_t page_size, Numbers lengths, Numbers starts) {
  return {strided(dims, strides).count, [=](int64_t index) -> int64_t {
    Numbers at(dims.size());
    for (size_t i = dims.size(); i-- > 0; index /= dims[i]) at[i] = index % dims[i];
    if (at[axis] >= lengths[at[0]]) return -1;
    int64_t sum = starts[at[0] * ((dims[axis] + page_size - 1) / page_size) + at[axis] / page_size];
    at[axis] %= page_size;
    for (size_t i = 1; i < dims.size(); ++i) sum += at[i] * strides[i];
    return sum;
  }};
}
