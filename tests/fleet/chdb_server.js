// SPDX-License-Identifier: GPL-2.0-or-later
// As much of ClickHouse's HTTP interface as dcprof uses, in front of chdb, which is a current
// ClickHouse without a server. Statements and settings reach it unchanged. Writes its port to ./port.
// Its arguments are ClickHouse's.
'use strict';
const fs = require('fs'), http = require('http'), path = require('path'), zlib = require('zlib');
const {Session} = require('chdb');

const session = new Session(path.resolve('chdb'), {connectionArgs: process.argv.slice(2)});
const HTTP_PARAMETERS = /^(query|wait_end_of_query|buffer_size|\w+_(format|structure))$/;

function insert(statement, bytes) {
  const file = path.resolve('rows.bin');
  fs.writeFileSync(file, bytes);
  session.query(statement.replace(/FORMAT RowBinary$/, `FROM INFILE '${file}' $&`));
}

async function answer(request, body) {
  const parameters = new URL(request.url, 'http://server').searchParams, query = parameters.get('query');
  for (const [name, value] of parameters) if (!HTTP_PARAMETERS.test(name)) session.query(`SET ${name} = '${value}'`);
  if (request.headers['content-encoding']) return insert(query, zlib.gunzipSync(body));
  const type = request.headers['content-type'] ?? '';
  const tables = type.startsWith('multipart') ? [...await new Response(body, {headers: {'content-type': type}}).formData()] : [];
  for (const [name, file] of tables) {
    session.query(`CREATE TEMPORARY TABLE ${name} (${parameters.get(`${name}_structure`)})`);
    insert(`INSERT INTO ${name} FORMAT RowBinary`, Buffer.from(await file.arrayBuffer()));
  }
  try {
    if (!query.endsWith('FORMAT RowBinary')) return session.query(query);
    const file = path.resolve('answer.bin');
    session.query(query.replace(/FORMAT RowBinary$/, `INTO OUTFILE '${file}' TRUNCATE $&`));
    return fs.readFileSync(file);
  } finally {
    for (const [name] of tables) session.query(`DROP TEMPORARY TABLE ${name}`);
  }
}

const server = http.createServer(async (request, response) => {
  const pieces = [];
  for await (const piece of request) pieces.push(piece);
  try {
    response.end(await answer(request, Buffer.concat(pieces)));
  } catch (error) {
    response.statusCode = 500;
    response.end(error.message.replace(/^Query failed: /, ''));
  }
});
server.listen(0, '127.0.0.1', () => fs.writeFileSync('port', `${server.address().port}`));
