<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// ledger.php MODE [SECONDS]: see ../interpreters.bash.

function now(): float {
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'] +
        ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}

function spin(float $seconds): void {
    for ($end = now() + $seconds; now() < $end;) {
        for ($total = $number = 0; $number < 20000; $number++) {
            $total += $number;
        }
    }
}

class Ledger {
    static function settle(callable $work): void {
        $work();
    }
}

function entries(callable $work): Generator {
    $work();
    yield 1;
}

function in_generator(callable $work): void {
    foreach (entries($work) as $entry) {
    }
}

function print_traceback(): void {
    $calls = debug_backtrace();
    foreach ($calls as $index => $call) {
        if (isset($call['line'])) {
            echo $calls[$index + 1]['function'] ?? '{main}', " {$call['line']}\n";
        }
    }
}

function stop(): void {
    print_traceback(); echo "ready\n"; sleep(600);
}

function park(): void {
    Ledger::settle(fn() => in_generator(fn() => array_map('stop', [1])));
}

function validate(float $seconds): void {
    spin($seconds);
}

function timed(string $name, mixed $argument): void {
    $start = now();
    $name($argument);
    echo $name, ' ', now() - $start, "\n";
}

function shares(float $seconds): void {
    timed('validate', $seconds * 0.5);
    timed('Ledger::settle', fn() => spin($seconds * 0.3));
    timed('in_generator', fn() => spin($seconds * 0.2));
}

function lane_0(string $code): void { eval($code); }
function lane_1(string $code): void { eval($code); }
function lane_2(string $code): void { eval($code); }

// PHP frees no function that has a name, but it does free the code of each eval.
function churn(float $seconds): void {
    for ($number = 1001, $end = now() + $seconds; now() < $end; $number++) {
        $length = $number % 200 == 0 ? 0.1 : 0.0005;
        ('lane_' . $number % 3)("function made_$number() { spin($length); } made_$number();");
    }
}

$argv[1](...array_map('floatval', array_slice($argv, 2)));
