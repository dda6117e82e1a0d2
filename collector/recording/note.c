#include "collector/recording/note.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <stdarg.h>
#include <stdio.h>

void note_write(enum note_kind kind, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    recorder_write(&(struct record){
        RECORD_NOTE, .note = {.time = recorder_now(), .kind = kind, .text = intern_string(text)}});
}
