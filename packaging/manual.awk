# Turns the commands' help into roff.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/"/, "\\(dq", text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
               substr(text, RSTART + RLENGTH)
    return "\\&" text
}

/^Usage: / { print ".SS " escaped(substr($0, length("Usage: ") + 1)); next }
/^  --(help|plugin-path) / { next } # the page gives these once
/^  --/ {
    # The help starts in column 35, or after the argument if that reaches further.
    end = 33 + index(substr($0, 34), " ")
    flag = substr($0, 3, end - 3)
    sub(/ +$/, "", flag)
    print ".TP\n\\fB" escaped(flag) "\\fR\n" escaped(substr($0, end + 1))
    next
}
/^  / { print ".RS\n.EX\n" escaped(substr($0, 3)) "\n.EE\n.RE"; next }
/^$/ { print ".sp"; next }
{ print escaped($0) }
