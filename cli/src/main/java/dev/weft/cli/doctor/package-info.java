/**
 * {@code weft doctor}. Each check judges one aspect of the machine and gives a remedy, and {@code
 * Doctor} lists the checks. What only the engine can measure comes from {@code
 * dev.weft.internal.probe}. This package also uses {@code launch} and {@code console}.
 */
package dev.weft.cli.doctor;
