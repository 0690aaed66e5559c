<?php

/** Each hooks into logins as a kind of real plugin does. A request's header X-Plugins says which are active. */

$askForACode = fn($user) => $user instanceof WP_User ? new WP_Error('code', 'Enter your code') : $user;
$redirect = function (string $to): never {
    wp_redirect("/$to");
    exit;
};
$directory = fn($user, $name, $password) => $password === 'in-the-directory' ? get_user_by('login', $name) : false;
$isRight = fn($user, $password) => $user instanceof WP_User && wp_check_password($password, $user->user_pass);

$plugins = [
    'code' => fn() => add_filter('authenticate', $askForACode, 25),
    'code at once' => fn() => add_filter('authenticate', $askForACode, 20),
    'code at last' => fn() => add_action('init', fn() => add_filter('authenticate', $askForACode, PHP_INT_MAX)),
    'code by redirect' => fn() => add_filter(
        'authenticate',
        fn($user) => $user instanceof WP_User ? $redirect('code') : $user,
        30
    ),
    'code after its own check' => fn() => add_filter(
        'wp_authenticate_user',
        fn($user, $password) => $isRight($user, $password) ? $redirect('code') : $user,
        10,
        2
    ),
    'code after the login' => fn() => add_action('wp_login', fn() => $redirect('code')),
    'code after the password' => fn() => add_filter('authenticate', function ($user, $name, $password) {
        return str_ends_with($password, '123456') ? wp_authenticate($name, substr($password, 0, -6)) : $user;
    }, 25, 3),
    'hidden code' => fn() => add_filter('authenticate', fn() => new WP_Error('incorrect_password', 'No'), 25),
    'captcha' => fn() => add_filter('wp_authenticate_user', fn() => new WP_Error('captcha', 'Solve the captcha')),
    'directory' => fn() => add_filter('authenticate', $directory, 10, 3),
    'late directory' => fn() => add_action('init', fn() => add_filter('authenticate', $directory, PHP_INT_MAX, 3)),
    'directory in the check' => function () {
        $isKnown = fn($password) => $password === 'in-the-directory';
        $judge = fn($user, $password) => $isKnown($password) ? $user : new WP_Error('directory', 'Not there');
        add_filter('wp_authenticate_user', $judge, 10, 2);
        add_filter('check_password', fn($matches, $password) => $matches || $isKnown($password), 10, 2);
    },
    'directory alone' => function () use ($directory) {
        remove_all_filters('authenticate', 20);
        add_filter('authenticate', fn(...$given) => $directory(...$given) ?: null, 10, 3);
    },
    'own form' => fn() => add_filter('authenticate', fn($user) => is_wp_error($user) ? $redirect('form') : $user, 101),
    'own check' => fn() => add_action('login_init', function () {
        $user = wp_authenticate_username_password(null, $_POST['log'], $_POST['pwd']);
        exit(is_wp_error($user) ? $user->get_error_message() : 'Welcome');
    }),
    'single sign-on' => fn() => add_filter('authenticate', fn() => get_user_by('login', 'reader'), 5),
    'basic' => function () {
        add_filter('determine_current_user', function ($id) {
            $user = wp_authenticate($_SERVER['PHP_AUTH_USER'], $_SERVER['PHP_AUTH_PW']);
            return $user instanceof WP_User ? $user->ID : $id;
        }, 20);
        add_filter('application_password_is_api_request', '__return_true');
        add_filter('rest_authentication_errors', fn($result) => is_user_logged_in() ?: $result);
    },
    'no apps' => fn() => add_action(
        'wp_authenticate_application_password_errors',
        fn($error) => $error->add('no_apps', 'Not from there')
    ),
    'counter' => fn() => add_action(
        'wp_login_failed',
        fn($name, $error) => header("X-Failed: $name {$error->get_error_code()}"),
        10,
        2
    ),
];
foreach (array_filter(explode(',', $_SERVER['HTTP_X_PLUGINS'] ?? '')) as $name) {
    $plugins[$name]();
}
