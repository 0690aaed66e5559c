<?php

// A router for PHP's built-in server. A file `NAME.status` makes `NAME` answer with that status and Location.

$file = $_SERVER['DOCUMENT_ROOT'] . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
file_put_contents("$_SERVER[DOCUMENT_ROOT]/.requests", "$_SERVER[REQUEST_URI]\n", FILE_APPEND);
if (is_file("$file.status")) {
    [$status, $location] = explode(' ', file_get_contents("$file.status")) + [1 => ''];
    header("Location: $location", true, (int) $status);
    return;
}
return false;
