// SPDX-License-Identifier: GPL-2.0-or-later
// What was exported. A *series* is the samples of one stack, task and event; export/page_stacks.cpp
// writes those, and export/page_times.cpp says when they were taken.

class Recording {
  constructor(data) {
    this.data = data;
    this.isCompared = data.differences !== undefined;
    this.frames = data.frames.map(([kind, inlined, image, shortName, language], number) => {
      if (language !== undefined) document.documentElement.style.setProperty(`--${kind}`, `var(--language${language})`);
      const name = data.names[number], short = shortName || name;
      return {kind, isInlined: inlined === 1, image, name, short, label: short + (inlined ? ' (inlined)' : '')};
    });

    const digits = new Digits(data.series), size = this.size = data.seriesCount;
    this.taskOf = new Int32Array(size);
    this.eventOf = new Int32Array(size);
    this.whole = new Costs(size, this.isCompared);
    this.meanPeriods = new Float64Array(size);
    this.taskSamples = new Float64Array(data.tasks.length);
    for (let series = 0, meanPeriod = 0; series < size; series++) {
      const task = digits.next(), eventAndSide = digits.next(), samples = digits.next();
      const period = samples * meanPeriod + digits.nextDifference();
      this.taskOf[series] = task;
      this.eventOf[series] = eventAndSide >> 1;
      (eventAndSide % 2 === 1 ? this.whole.before : this.whole).count(series, samples, period);
      this.meanPeriods[series] = meanPeriod = Math.floor(period / samples);
      this.taskSamples[task] += samples;
    }
    this.threads = this.groupTasks(([, tid, , name]) => [tid, name]);
    this.processes = this.groupTasks(([pid, , name]) => [pid, name]);
  }

  // The root of a tree is frame -1.
  frame(number) {
    return this.frames[number] ?? {kind: 'thread', image: '', name: 'all', short: 'all', label: 'all'};
  }

  isFunction(number) {
    return number >= 0 && this.frames[number].kind !== 'thread';
  }

  // Tree 0 has no inlined functions, and tree 1, if there is one, has them.
  tree(number) {
    this.trees ??= [];
    return this.trees[number] ??= new Tree(this.data.trees[number], this.frames.length, this.size);
  }

  // The threads or processes that have samples, the busiest first.
  groupTasks(idAndNameOf) {
    const samples = this.taskSamples, groups = new Map();
    this.data.tasks.forEach((task, number) => {
      if (samples[number] === 0) return;
      const [id, name] = idAndNameOf(task);
      const group = groups.get(id) ?? groups.set(id, {id, pids: new Set(), samples: 0, tasks: []}).get(id);
      group.name = name;
      group.samples += samples[number];
      group.pids.add(task[0]);
      group.tasks.push(number);
    });
    return [...groups.values()].sort((a, b) => b.samples - a.samples);
  }

  // A 1 for each task of that process and thread. Both are text, and empty for all.
  tasksOf(pid, tid) {
    return Uint8Array.from(this.data.tasks, task => (pid === '' || +pid === task[0]) && (tid === '' || +tid === task[1]));
  }

  // Calls onCell(series, begin of the step, samples, period) and onWait(series, begin, length).
  replay(onCell, onWait) {
    const digits = new Digits(this.data.times), {step} = this.data;
    for (let time = 0; digits.hasMore();) {
      time += digits.next() * step;
      for (let left = digits.next(), series = 0; left > 0; left--) {
        series += digits.next();
        const samples = digits.next();
        onCell(series, time, samples, samples * this.meanPeriods[series] + digits.nextDifference());
      }
      for (let left = digits.next(); left > 0; left--) onWait(digits.next(), time + digits.nextDifference(), digits.next());
    }
  }

  // From seconds as text, which is empty for an open end, to whole steps in nanoseconds.
  rangeOf(from, to) {
    if (this.isCompared) return {begin: -Infinity, end: Infinity};
    const {step} = this.data;
    const first = Math.round(from * SECOND), last = to === '' ? Infinity : Math.round(to * SECOND);
    if (first >= last) return {begin: 0, end: 0, isEmpty: true};
    const begin = Math.floor(first / step) * step, end = Math.ceil(last / step) * step;
    return {begin: begin > 0 ? begin : -Infinity, end, isWidened: begin < first || end > last};
  }

  // By series. As with --time, a wait counts as far as it lies in the range.
  costsIn({begin, end, isEmpty}) {
    if (begin === -Infinity && end === Infinity) return this.whole;
    const costs = new Costs(this.size);
    if (isEmpty) return costs;
    this.replay((series, time, samples, period) => {
      if (time >= begin && time < end) costs.count(series, samples, period);
    }, (series, time, length) => {
      const inside = Math.min(end, time + length) - Math.max(begin, time);
      if (inside > 0) costs.count(series, 1, inside);
    });
    return costs;
  }
}
