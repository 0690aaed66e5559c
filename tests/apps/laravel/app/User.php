<?php

namespace App;

final class User extends \Illuminate\Auth\GenericUser
{
    /** Laravel 13's throttle asks this, as of an Eloquent model. */
    public function hasAttribute(string $name): bool
    {
        return isset($this->$name);
    }
}
