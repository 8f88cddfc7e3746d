/** What a machine and a job's links offer Weft, what is missing, and how to get it. */
package dev.weft.internal.doctor;
