// A mask holds 0 for each element that is dropped, and 1 for the others.
void expect_drop_rate(Tensor<float>& mask, double rate, double tolerance) {
  Bytes bytes = mask.buffer.download();
  double dropped = 0;
  mask.each(bytes, [&](int64_t, float& element) { dropped += element == 0 ? 1 : element == 1 ? 0 : NAN; });
  expect(std::fabs(dropped / mask.layout.count - rate) <= tolerance, "dropout's mask has another rate");
}
