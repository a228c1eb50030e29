# ctxd's segment for fish:  ctxd init fish | source
#
# It joins the right prompt, unless a prompt already calls ctxd_prompt or
# CTXD_AUTOPLACE is 0. Themes can read $CTXD_LINE and $CTXD_LEVEL.

function ctxd_prompt --description "Print ctxd's line in the colour of its level"
    set -g _ctxd_drawn
    test -n "$CTXD_LINE"; or return 0
    switch $CTXD_LEVEL
        case warn
            set_color yellow
        case compress
            set_color red
        case '*'
            set_color green
    end
    printf '%s' $CTXD_LINE
    set_color normal
    printf ' '
end

# fish restores $status and $pipestatus after an event handler.
function _ctxd_refresh --on-event fish_prompt
    set -l answer
    if command -q $_ctxd_program
        set answer (command $_ctxd_program --level --format "$CTXD_FORMAT" 2>/dev/null | string split -m1 \t)
    end
    set -g CTXD_LEVEL "$answer[1]"
    set -g CTXD_LINE "$answer[2]"
    _ctxd_place
end

# This runs at every prompt because themes load later, and can be switched.
function _ctxd_place
    test "$CTXD_AUTOPLACE" = 0; and return
    functions fish_prompt fish_right_prompt | string match -qr '_ctxd_drawn|CTXD_LINE'; and return
    # Tools such as conda wrap our wrapper in turn. With one name for every copy, they would call each other.
    set -g _ctxd_wraps (math "0$_ctxd_wraps" + 1)
    set -l wrapped _ctxd_right_prompt_$_ctxd_wraps
    if functions -q fish_right_prompt
        functions -c fish_right_prompt $wrapped
    else
        function $wrapped
        end
    end
    function fish_right_prompt --inherit-variable wrapped
        # The theme goes first, while $status is still the last command's.
        set -l theme ($wrapped $argv)
        if test (status current-function) = fish_right_prompt
            set -q _ctxd_drawn; or ctxd_prompt
            set -e _ctxd_drawn
        end
        printf '%s' $theme
    end
end
