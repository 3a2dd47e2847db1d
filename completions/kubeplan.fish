# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_kubeplan_global_optspecs
    string join \n o/output= color= debug h/help V/version
end

function __fish_kubeplan_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_kubeplan_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_kubeplan_using_subcommand
    set -l cmd (__fish_kubeplan_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c kubeplan -n "__fish_kubeplan_needs_command" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_needs_command" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_needs_command" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -s V -l version -d 'Print version'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "validate" -d 'Checks the template with no cluster, and reports every problem at once'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "render" -d 'Prints the template\'s final objects, Secret values included, with no cluster'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "diff" -d 'Shows the plan with a diff for every step, and writes nothing'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "sync" -d 'Plans, shows the plan, and executes it'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "rollback" -d 'Takes a set back to an earlier revision, or takes back a Stack\'s last run'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "delete" -d 'Destroys a whole set, or the sets of a Stack, in phases'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "test" -d 'Runs the test hooks of a set, or of the sets of a Stack, and shows their logs'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "status" -d 'Shows the members of a set as a tree, with their health; exits 1 unless all are there and ready'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "history" -d 'Lists the revisions of a set or a Stack, or shows what one of them changed'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "list" -d 'Lists the sets in a namespace, when each last changed, and its latest revision'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "lock" -d 'Pins each remote chart and module in kubeplan.lock, for every environment and cluster'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "outdated" -d 'Lists the locked, the allowed and the newest version of each remote chart and module'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "import" -d 'Writes a Stack from a helmfile, from the files of Argo CD or Flux, or from the Helm releases in a cluster'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "disown" -d 'Forgets a set, or the sets of a Stack, with their history, and leaves the objects running'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "export" -d 'Prints a clean template of a set, or of what is in a namespace'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "reconcile" -d 'Runs a controller by hand, until it has nothing left to do'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "sandbox" -d 'Runs the local control plane in the foreground, and prints its kubeconfig\'s path'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "completions" -d 'Prints shell completions'
complete -c kubeplan -n "__fish_kubeplan_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -s n -l namespace -d 'The set\'s namespace [default: the Template\'s, or "default"]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l source -d 'With --follow: read this folder in place of a repository; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l clusters -d 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l all-envs -d 'Check every environment'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l no-secrets -d 'Use placeholders for secret variables that are not set, and for files that cannot be decrypted'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l follow -d 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand validate" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -s n -l namespace -d 'The set\'s namespace, as expressions and charts see it [default: the Template\'s, or "default"]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l source -d 'With --follow: read this folder in place of a repository; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l clusters -d 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l values -d 'Print the merged values of each chart, its defaults included, and no objects'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l follow -d 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand render" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l save-plan -d 'With a dry run: record the plan, for --plan' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l plan -d 'Go ahead only if the plan is still the one in this file' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l skip -d 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l max-deletes -d 'Refuse a plan that deletes more than N objects' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l deny -d 'Refuse a plan that has an effect of these types' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l allow -d 'Accept effects of these types in this run: data-loss, or what the set denies' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l adopt -d 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l reclaim -d 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template\'s; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l only -d 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l regenerate -d 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l base -d 'Compare with the merge base of this git ref, and use no cluster; with --sandbox, a throwaway one' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l policy -d 'With --base and --sandbox: enforce these ValidatingAdmissionPolicies, with their bindings and parameters; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l source -d 'With --follow: read this folder in place of a repository; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l clusters -d 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l summary -d 'Show the steps and their effects, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l exit-code -d 'With a dry run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l recheck -d 'Ask the server about every object and run Helm for every chart, with no shortcut'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l no-hooks -d 'Run no hook of Helm, Argo CD or kluctl'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l prune-sets -d 'Also delete the sets that have left the Stack'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l allow-cascade -d 'Delete a Namespace or CRD even if others\' objects go with it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l forget-helm -d 'Delete Helm\'s records of the set\'s releases, once their objects are adopted'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l allow-replace -d 'Delete and create again an object whose immutable field changed'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l create-namespace -d 'Create the set\'s namespace if it is missing; it does not become a member'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l no-prune -d 'Leave the members that the template no longer has, and the changes that would make a controller delete anything'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l all-envs -d 'With --base: cover every environment'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l follow -d 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s d -l dry-run -d 'Show the plan, and write nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand diff" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l save-plan -d 'With a dry run: record the plan, for --plan' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l plan -d 'Go ahead only if the plan is still the one in this file' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l skip -d 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l max-deletes -d 'Refuse a plan that deletes more than N objects' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l deny -d 'Refuse a plan that has an effect of these types' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l allow -d 'Accept effects of these types in this run: data-loss, or what the set denies' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l adopt -d 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l reclaim -d 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template\'s; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l only -d 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l regenerate -d 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l soak -d 'Then watch for this long, and fail at the first restart or loss of readiness; implies --wait [default: 10s with --rollback-on-failure]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l message -d 'A note to store with the revision' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l history -d 'How many revisions to keep; 0 stores none [default: the Template\'s, or 10]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s d -l dry-run -d 'Show the plan, and write nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l summary -d 'Show the steps and their effects, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l exit-code -d 'With a dry run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l recheck -d 'Ask the server about every object and run Helm for every chart, with no shortcut'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l no-hooks -d 'Run no hook of Helm, Argo CD or kluctl'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l prune-sets -d 'Also delete the sets that have left the Stack'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l allow-cascade -d 'Delete a Namespace or CRD even if others\' objects go with it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l forget-helm -d 'Delete Helm\'s records of the set\'s releases, once their objects are adopted'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l allow-replace -d 'Delete and create again an object whose immutable field changed'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l create-namespace -d 'Create the set\'s namespace if it is missing; it does not become a member'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l no-prune -d 'Leave the members that the template no longer has, and the changes that would make a controller delete anything'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s y -l yes -d 'Do not ask before destroying or replacing; with no terminal nothing asks'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l logs -d 'Stream the logs of the Jobs and hooks that are awaited'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l force-finalizers -d 'Once the deadline has passed, remove third parties\' finalizers from our terminating members'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l wait -d 'Wait until every member is ready, and destroy only after that'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l rollback-on-failure -d 'After a failure, restore the state from before the run; implies --wait'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l follow
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sync" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l to -d 'The revision to go back to [default: the latest good one that differs from the present one]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l save-plan -d 'With a dry run: record the plan, for --plan' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l plan -d 'Go ahead only if the plan is still the one in this file' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l skip -d 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l max-deletes -d 'Refuse a plan that deletes more than N objects' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l deny -d 'Refuse a plan that has an effect of these types' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l allow -d 'Accept effects of these types in this run: data-loss, or what the set denies' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l adopt -d 'Take over existing objects: from anyone, or from one owner (helm:RELEASE, argocd:APP, flux:NAME, kapp, kubectl, set:NAME); repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l reclaim -d 'Remove the fields that kubectl, or another field manager, added to members, and stop it co-owning the template\'s; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l only -d 'Change only these objects: KIND/NAME with `*`, label:SELECTOR or include:NAME; of a Stack, also set:GLOB and cluster:GLOB; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l message -d 'A note to store with the revision' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l history -d 'How many revisions to keep; 0 stores none [default: the Template\'s, or 10]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l regenerate -d 'Have a chart make up the passwords, keys and certificates of this object anew; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s d -l dry-run -d 'Show the plan, and write nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l summary -d 'Show the steps and their effects, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l exit-code -d 'With a dry run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l recheck -d 'Ask the server about every object and run Helm for every chart, with no shortcut'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l no-hooks -d 'Run no hook of Helm, Argo CD or kluctl'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l allow-cascade -d 'Delete a Namespace or CRD even if others\' objects go with it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l forget-helm -d 'Delete Helm\'s records of the set\'s releases, once their objects are adopted'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l allow-replace -d 'Delete and create again an object whose immutable field changed'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l create-namespace -d 'Create the set\'s namespace if it is missing; it does not become a member'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l no-prune -d 'Leave the members that the template no longer has, and the changes that would make a controller delete anything'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s y -l yes -d 'Do not ask before destroying or replacing; with no terminal nothing asks'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l logs -d 'Stream the logs of the Jobs and hooks that are awaited'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l force-finalizers -d 'Once the deadline has passed, remove third parties\' finalizers from our terminating members'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l wait -d 'Wait until every member is ready, and destroy only after that'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l prune-sets -d 'Also delete the sets that have left the Stack'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand rollback" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l save-plan -d 'With a dry run: record the plan, for --plan' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l plan -d 'Go ahead only if the plan is still the one in this file' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l skip -d 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l max-deletes -d 'Refuse a plan that deletes more than N objects' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l deny -d 'Refuse a plan that has an effect of these types' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l allow -d 'Accept effects of these types in this run: data-loss, or what the set denies' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s d -l dry-run -d 'Show the plan, and write nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l summary -d 'Show the steps and their effects, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l exit-code -d 'With a dry run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l recheck -d 'Ask the server about every object and run Helm for every chart, with no shortcut'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l no-hooks -d 'Run no hook of Helm, Argo CD or kluctl'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l prune-sets -d 'Also delete the sets that have left the Stack'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l allow-cascade -d 'Delete a Namespace or CRD even if others\' objects go with it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s y -l yes -d 'Do not ask before destroying or replacing; with no terminal nothing asks'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l logs -d 'Stream the logs of the Jobs and hooks that are awaited'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l force-finalizers -d 'Once the deadline has passed, remove third parties\' finalizers from our terminating members'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l wait -d 'A delete always waits; the flag is taken for the sake of habit'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand delete" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s d -l dry-run -d 'Show the tests, and run none'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l logs -d 'The logs are always shown; the flag is taken for the sake of habit'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand test" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l wait -d 'Keep the tree up to date until all are ready, one fails, or the deadline passes'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l logs -d 'Stream the logs of the Jobs that are awaited'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand status" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l revision -d 'Show what this revision changed, and why it failed' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l summary -d 'Show the steps, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand history" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -s A -l all-namespaces -d 'List the sets of every namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand list" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l update -d 'Move to the newest version in the range: of these charts or modules, or of all' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand lock" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l exit-code -d 'Exit 3 if any has a newer version'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand outdated" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l to -d 'The folder to write to; no file is overwritten' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l name -d 'The Stack\'s name, which no other Stack on its clusters may have [default: from the folder]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s f -l file -d 'The helmfile, or what --follow starts from' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s e -l env -d 'One of its environments; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l repo -d 'With --helm: where a chart comes from, if Helm\'s repositories do not tell; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l source -d 'With --follow: read this folder in place of a repository; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l clusters -d 'With --follow: the clusters that Argo CD knows, each with its name, server, labels and annotations' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l var-file -d 'With --follow: the variables and values that are not in Git; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l trust -d 'Evaluate it, although its name is not that of a helmfile'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l helm -d 'Take the releases that Helm has installed in the namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s A -l all-namespaces -d 'With --helm: in every namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l follow -d 'Follow Applications, ApplicationSets, Kustomizations and HelmReleases down to the objects that they deploy'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand import" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l to -d 'Hand the objects to this tool, with a record of each release; it needs the template' -r -f -a "helm\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s f -l file -d 'A Template, a Stack, a helmfile, manifests, a folder, or - for standard input; repeatable [default: kubeplan.yaml]' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l name -d 'The set\'s name: needed for plain manifests, and overrides a Template\'s' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s e -l env -d 'One of the Template\'s environments' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l var -d 'Sets a variable; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l var-file -d 'Sets variables from a YAML or JSON map, or a .env file; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l allowed-dir -d 'Lets the Template read this folder, although it is outside its repository; repeatable' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l only -d 'Of a Stack, cover only these: set:GLOB or cluster:GLOB; of a helmfile, also label:SELECTOR; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l save-plan -d 'With a dry run: record the plan, for --plan' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l plan -d 'Go ahead only if the plan is still the one in this file' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l skip -d 'Go without these settings of a helmfile, which kubeplan does not honour, such as hooks' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l max-deletes -d 'Refuse a plan that deletes more than N objects' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l deny -d 'Refuse a plan that has an effect of these types' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l allow -d 'Accept effects of these types in this run: data-loss, or what the set denies' -r -f -a "data-loss\t''
downtime\t''
broken-reference\t''
pod-rejected\t''
access\t''
stale-config\t''
restart\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l offline -d 'Download nothing: take charts, modules and URLs from the cache, or fail'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l trust -d 'Let a helmfile run its commands in a preview, or although its name is not that of one'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s d -l dry-run -d 'Show the plan, and write nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l full -d 'Show every diff in full: shared label changes with each object, and the schemas of CRDs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l summary -d 'Show the steps and their effects, with no diffs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l exit-code -d 'With a dry run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l recheck -d 'Ask the server about every object and run Helm for every chart, with no shortcut'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s y -l yes -d 'Do not ask before destroying or replacing; with no terminal nothing asks'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l logs -d 'Stream the logs of the Jobs and hooks that are awaited'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l force-finalizers -d 'Once the deadline has passed, remove third parties\' finalizers from our terminating members'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l no-hooks -d 'Run no hook of Helm, Argo CD or kluctl'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l allow-cascade -d 'Delete a Namespace or CRD even if others\' objects go with it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l prune-sets -d 'Also forget the sets that have left the Stack'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand disown" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l name -d 'The set to export; without it, the namespace is exported' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -s l -l selector -d 'Export only the objects with these labels' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l show-secrets -d 'Include secret values, instead of required variables in their place'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand export" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -f -a "experiment" -d 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -f -a "inputs" -d 'Records the current version of each input in the status of Eno Compositions'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -f -a "profiles" -d 'Shows OpenSandbox\'s assignment profiles, and explains or makes each waiting BatchSandbox\'s choice of Pool'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -f -a "operator" -d 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and not __fish_seen_subcommand_from experiment inputs profiles operator help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s A -l all-namespaces -d 'Work on every namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s d -l dry-run -d 'Write nothing, and show the settled result'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l exit-code -d 'With --dry-run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s w -l watch -d 'Keep running, and reconcile whenever something changes'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from experiment" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s A -l all-namespaces -d 'Work on every namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s d -l dry-run -d 'Write nothing, and show the settled result'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l exit-code -d 'With --dry-run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s w -l watch -d 'Keep running, and reconcile whenever something changes'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from inputs" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s f -l file -d 'Explain the BatchSandboxes in this file, folder or `-`, instead of the cluster\'s' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l profiles-namespace -d 'Where the ConfigMap pool-assign-profiles is [default: $POD_NAMESPACE, else opensandbox-system]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l profile -d 'The profile to choose by' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s A -l all-namespaces -d 'Work on every namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l assign -d 'Write the winner to each sandbox whose poolRef is "*"'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s d -l dry-run -d 'Write nothing, and show the settled result'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l exit-code -d 'With --dry-run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s w -l watch -d 'Keep running, and reconcile whenever something changes'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from profiles" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s n -l namespace -d 'The namespace; an object that names another keeps it' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l context -d 'The kubeconfig context to use' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l kubeconfig -d 'The kubeconfig file to use' -r -F
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l as -d 'The user to impersonate' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l as-group -d 'A group to impersonate; repeatable' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l timeout -d 'The deadline of each wait [default: 5m]' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l concurrency -d 'How many requests may be in flight' -r
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l stop -d 'Only mark it stopped'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s d -l dry-run -d 'Write nothing, and show the settled result'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l exit-code -d 'With --dry-run: exit 3 if anything would change'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s v -l verbose -d 'Also show the bodies of creates and destroys'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s w -l watch -d 'Keep running, and reconcile whenever something changes'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l sandbox -d 'Use the local control plane, starting it if need be'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from operator" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from help" -f -a "experiment" -d 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from help" -f -a "inputs" -d 'Records the current version of each input in the status of Eno Compositions'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from help" -f -a "profiles" -d 'Shows OpenSandbox\'s assignment profiles, and explains or makes each waiting BatchSandbox\'s choice of Pool'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from help" -f -a "operator" -d 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand reconcile; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -l reset -d 'Empty the sandbox first'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -l webhooks -d 'Let it call admission webhooks'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand sandbox" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand completions" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand completions" -l color -d 'When to use colour' -r -f -a "auto\t''
always\t''
never\t''"
complete -c kubeplan -n "__fish_kubeplan_using_subcommand completions" -l debug -d 'Log each request and each program that is run, on stderr'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand completions" -s h -l help -d 'Print help'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "validate" -d 'Checks the template with no cluster, and reports every problem at once'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "render" -d 'Prints the template\'s final objects, Secret values included, with no cluster'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "diff" -d 'Shows the plan with a diff for every step, and writes nothing'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "sync" -d 'Plans, shows the plan, and executes it'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "rollback" -d 'Takes a set back to an earlier revision, or takes back a Stack\'s last run'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "delete" -d 'Destroys a whole set, or the sets of a Stack, in phases'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "test" -d 'Runs the test hooks of a set, or of the sets of a Stack, and shows their logs'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "status" -d 'Shows the members of a set as a tree, with their health; exits 1 unless all are there and ready'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "history" -d 'Lists the revisions of a set or a Stack, or shows what one of them changed'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "list" -d 'Lists the sets in a namespace, when each last changed, and its latest revision'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "lock" -d 'Pins each remote chart and module in kubeplan.lock, for every environment and cluster'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "outdated" -d 'Lists the locked, the allowed and the newest version of each remote chart and module'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "import" -d 'Writes a Stack from a helmfile, from the files of Argo CD or Flux, or from the Helm releases in a cluster'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "disown" -d 'Forgets a set, or the sets of a Stack, with their history, and leaves the objects running'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "export" -d 'Prints a clean template of a set, or of what is in a namespace'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "reconcile" -d 'Runs a controller by hand, until it has nothing left to do'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "sandbox" -d 'Runs the local control plane in the foreground, and prints its kubeconfig\'s path'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "completions" -d 'Prints shell completions'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and not __fish_seen_subcommand_from validate render diff sync rollback delete test status history list lock outdated import disown export reconcile sandbox completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and __fish_seen_subcommand_from reconcile" -f -a "experiment" -d 'Updates Red Sky and StormForge experiments and their trials, and deletes expired trials'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and __fish_seen_subcommand_from reconcile" -f -a "inputs" -d 'Records the current version of each input in the status of Eno Compositions'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and __fish_seen_subcommand_from reconcile" -f -a "profiles" -d 'Shows OpenSandbox\'s assignment profiles, and explains or makes each waiting BatchSandbox\'s choice of Pool'
complete -c kubeplan -n "__fish_kubeplan_using_subcommand help; and __fish_seen_subcommand_from reconcile" -f -a "operator" -d 'Registers a Synapse Operator, marks it running or stopped, and shows its runner configuration'
