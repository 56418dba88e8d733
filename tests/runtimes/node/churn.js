// SPDX-License-Identifier: GPL-2.0-or-later
// node --expose-gc churn.js SECONDS ROUNDS: makes, runs, deoptimises and drops functions that differ
// in nothing but their names, so that each takes the addresses of an earlier one. The thread has the
// function's name meanwhile. There is a full collection after every ROUNDS functions.
'use strict';
const {writeFileSync} = require('fs');

const end = Date.now() + 1000 * Number(process.argv[2]);
for (let number = 100001; Date.now() < end; number++) {
  const made = (0, eval)(`(function Made${number}(calls) {
    const step = function Made${number}(value) { return value + 1 | 0; };
    let value = 0;
    for (let call = 0; call < calls; call++) value = step(call === calls - 1000 ? 0.5 : value);
    return value;
  })`);
  writeFileSync('/proc/thread-self/comm', `Made${number}`);
  made(1000000);
  if (number % Number(process.argv[3]) === 0) gc();
}
