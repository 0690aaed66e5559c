<?xml version="1.0"?>
<phpunit bootstrap="tests/php/bootstrap.php" cacheResult="false" failOnRisky="true" failOnSkipped="true" failOnWarning="true"
         beStrictAboutTestsThatDoNotTestAnything="true" convertDeprecationsToExceptions="true">
    <testsuites>
        <testsuite name="api"><directory>tests/php/Api</directory></testsuite>
        <testsuite name="database"><directory>tests/php/Database</directory></testsuite>
        <testsuite name="valkey"><directory>tests/php/Valkey</directory></testsuite>
        <testsuite name="command"><directory>tests/php/Command</directory></testsuite>
        <testsuite name="web"><directory>tests/php/Web</directory></testsuite>
        <testsuite name="frameworks"><directory>tests/php/Frameworks</directory></testsuite>
        <testsuite name="parties"><directory>tests/php/Parties</directory></testsuite>
        <testsuite name="torture"><directory>tests/php/Torture</directory></testsuite>
        <testsuite name="install"><directory>tests/php/Install</directory></testsuite>
        <!-- tests/php/Upgrade needs builds of the earlier releases, so only scripts/torture runs it. -->
        <!-- So it is with tests/php/Fleet, which starts a thousand workers. -->
    </testsuites>
    <!-- These need newer frameworks than Debian 12 has. scripts/test runs them where it has those. -->
    <groups>
        <exclude>
            <group>since-trixie</group>
            <group>since-forky</group>
        </exclude>
    </groups>
</phpunit>
