<?php

// A router for PHP's built-in server. A file `NAME.status` makes `NAME` answer with that status and Location.
// A file `NAME.headers` gives the headers of `NAME`, one a line. HTML otherwise goes out with no charset.

$file = $_SERVER['DOCUMENT_ROOT'] . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
file_put_contents("$_SERVER[DOCUMENT_ROOT]/.requests", "$_SERVER[REQUEST_URI]\n", FILE_APPEND);
if (is_file("$file.status")) {
    [$status, $location] = explode(' ', file_get_contents("$file.status")) + [1 => ''];
    header("Location: $location", true, (int) $status);
    return;
}
ini_set('default_charset', '');
if (is_file("$file.headers")) {
    foreach (file("$file.headers", FILE_IGNORE_NEW_LINES) as $header) {
        header($header, false);
    }
    readfile($file);
    return;
}
if (is_file($file) && str_ends_with($file, '.html')) {
    readfile($file);
    return;
}
return false;
