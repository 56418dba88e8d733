# SPDX-License-Identifier: GPL-2.0-or-later
"""OTLP profiles as protobuf's own decoder reads them, with OpenTelemetry's generated classes.

otlp.py FILE              checks the specification's rules, and prints "RESOURCE|TYPE|STACK VALUE"
otlp.py --serve ANSWER... a receiver on 127.0.0.1, whose port goes to ./port. It keeps request N as
                          N.otlp, logs it in ./requests, and gives the answers in turn, then 200
"""

import gzip
import http.server
import importlib
import sys
import time
from pathlib import Path
from typing import Any

service: Any = importlib.import_module(
    "opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2"
)


def decode(content: bytes) -> Any:
    request = service.ExportProfilesServiceRequest.FromString(content)
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size, "it has fields that the specification lacks"
    words = request.dictionary
    assert words.string_table[0] == "" and len(set(words.string_table)) == len(words.string_table)
    assert not any(words.link_table[0].trace_id + words.link_table[0].span_id)
    for name in "mapping", "location", "function", "attribute", "stack":
        entries = [entry.SerializeToString() for entry in getattr(words, name + "_table")]
        assert entries[0] == b"" and len(set(entries)) == len(entries), name
    for location in words.location_table:
        mapping = words.mapping_table[location.mapping_index]
        assert not location.mapping_index or mapping.memory_start <= location.address < mapping.memory_limit
    return request


def frames_of(words: Any, sample: Any) -> list[str]:
    frames = []
    for index in words.stack_table[sample.stack_index].location_indices:
        for line in words.location_table[index].lines:
            function = words.function_table[line.function_index]
            file = Path(words.string_table[function.filename_strindex]).name
            frames.append(f"{words.string_table[function.name_strindex]}@{file}:{line.line}")
    return frames[::-1]


def print_stacks(request: Any) -> None:
    words = request.dictionary
    for group in request.resource_profiles:
        owner = ",".join(f"{a.key}={a.value.string_value}" for a in group.resource.attributes)
        for profile in group.scope_profiles[0].profiles:
            assert len(profile.profile_id) == 16 and any(profile.profile_id)
            assert abs(profile.time_unix_nano / 1e9 - time.time()) < 3600 and profile.duration_nano > 0
            kind = profile.sample_type
            unit = f"{words.string_table[kind.type_strindex]}/{words.string_table[kind.unit_strindex]}"
            for sample in profile.samples:
                (value,) = sample.values
                pairs = [words.attribute_table[index] for index in sample.attribute_indices]
                attributes = {words.string_table[pair.key_strindex]: pair.value for pair in pairs}
                assert len(attributes) == len(pairs) and attributes["process.pid"].int_value > 0
                stack = ";".join([attributes["thread.name"].string_value, *frames_of(words, sample)])
                print(f"{owner}|{unit}|{stack} {value}")


class Receiver(http.server.BaseHTTPRequestHandler):
    answers: list[str] = []
    count = 0

    def do_POST(self) -> None:
        assert self.headers["Content-Type"] == "application/x-protobuf"
        assert self.headers["Content-Encoding"] == "gzip"
        content = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        decode(content)
        Receiver.count += 1
        Path(f"{self.count}.otlp").write_bytes(content)
        with open("requests", "a") as log:
            print(time.time(), self.path, self.headers["Authorization"], file=log)

        # STATUS[:RETRY-AFTER], partial, warning, or hang-up.
        answer, _, wait = (self.answers.pop(0) if self.answers else "200").partition(":")
        if answer == "hang-up":
            return
        response = service.ExportProfilesServiceResponse()
        if not answer.isdigit():
            response.partial_success.rejected_profiles = int(answer == "partial")
            response.partial_success.error_message = "too deep"
        status = int(answer) if answer.isdigit() else 200
        # A google.rpc.Status has its message in field 2 as well.
        failure = service.ExportProfilesPartialSuccess(error_message=f"not for {self.headers['Authorization']}")
        body = (response if status == 200 else failure).SerializeToString()
        self.send_response(status)
        if wait:
            self.send_header("Retry-After", wait)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if sys.argv[1] == "--serve":
    Receiver.answers = sys.argv[2:]
    listener = http.server.HTTPServer(("127.0.0.1", 0), Receiver)
    Path("port").write_text(str(listener.server_port))
    listener.serve_forever()
else:
    print_stacks(decode(Path(sys.argv[1]).read_bytes()))
