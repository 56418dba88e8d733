// SPDX-License-Identifier: GPL-2.0-or-later
// The *view* is all that the user has chosen. It lives in the address, after the '#', so that it
// can be shared and reloaded, and so that Back undoes a step. Each part is text, and empty at first.

const FIRST_VIEW = Object.freeze({
  event: '', pid: '', tid: '', from: '', to: '', inline: '', invert: '', zoom: '', search: '', function: '', sort: '',
});

class Address {
  // onChange() is called for each new view, whether from change() or from the browser.
  constructor(onChange) {
    this.onChange = onChange;
    this.read();
    window.onhashchange = window.onpageshow = () => {
      this.read();
      onChange();
    };
  }

  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    this.view = Object.fromEntries(Object.keys(FIRST_VIEW).map(key => [key, given.get(key) ?? '']));
    for (const key of ['pid', 'tid', 'from', 'to']) {
      this.view[key] = this.view[key].trim() !== '' && isFinite(this.view[key]) ? `${+this.view[key]}` : '';
    }
    this.gesture = undefined;
  }

  // Changes in a row with the same `gesture`, such as the letters of a search, are one step for Back.
  change(changes, gesture) {
    if (Object.entries(changes).some(([key, value]) => this.view[key] !== value)) {
      this.view = {...this.view, ...changes};
      const hash = `#${new URLSearchParams(Object.entries(this.view).filter(([, value]) => value !== ''))}`;
      try {
        history[gesture && gesture === this.gesture ? 'replaceState' : 'pushState'](null, '', hash);
      } catch {
        // A sandboxed frame has no address to keep it in.
      }
      this.gesture = gesture;
    }
    this.onChange();
  }
}
