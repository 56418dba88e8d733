// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a test on a file in Debian's Chromium. An error, a dialog or a request for the network fails it.
'use strict';

const assert = require('node:assert/strict');
const {chromium} = require('playwright-core');

module.exports = async (test, options = {}) => {
  const browser = await chromium.launch({executablePath: '/usr/bin/chromium'});
  try {
    const page = await browser.newPage({viewport: {width: 1360, height: 1000}, offline: true, ...options});
    const troubles = [];
    page.on('pageerror', error => troubles.push(error.stack));
    page.on('dialog', dialog => troubles.push(dialog.message()) && dialog.dismiss());
    page.on('request', request => /^https?:/.test(request.url()) && troubles.push(request.url()));
    await test(page).finally(() => assert.deepEqual(troubles, []));
  } finally {
    await browser.close();
  }
};
