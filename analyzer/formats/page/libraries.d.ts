// The globals of third_party/. Of these packages, only uPlot comes with types.
declare const uPlot: typeof import("../../../third_party/uplot/uPlot");
declare const d3: any;
declare const flamegraph: any;
