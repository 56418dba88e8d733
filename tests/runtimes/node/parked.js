// SPDX-License-Identifier: GPL-2.0-or-later
// node --allow-natives-syntax --sparkplug parked.js: sleeps inside an inlined, an optimised, a baseline
// and an interpreted function. It first prints V8's own trace as "NAME LINE", innermost first.
'use strict';

function sleep() {
  Error.prepareStackTrace = (error, calls) => calls.filter(call => call.getFileName() === __filename)
      .map(call => `${call.getFunctionName() ?? '(top level)'} ${call.getLineNumber()}\n`).join('');
  require('fs').writeSync(1, `${new Error().stack}ready\n`); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0);
}

function nothing() {}

function größe計算(action) {
  action();
  return 1;
}

function optimised(action) {
  return größe計算(action) + 1;
}

function baseline(action) {
  let sum = 0;
  sum += 70000;
  return sum + optimised(action);
}

function interpreted(action) {
  [action].forEach(function each(item) {
    baseline(item);
  });
}

%PrepareFunctionForOptimization(größe計算);
%PrepareFunctionForOptimization(optimised);
for (const action of [nothing, () => 0, () => 1]) baseline(action);
%OptimizeFunctionOnNextCall(optimised);
%CompileBaseline(baseline);
baseline(nothing);
interpreted(sleep);
