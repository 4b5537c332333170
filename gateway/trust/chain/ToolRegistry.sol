pragma solidity 0.8.39;

/// Which tool manifests are trusted. Publishers pin them, and approvers approve the pins.
contract ToolRegistry {
    struct Tool {
        string name;
        string version;
        bytes32 manifestHash;
        bytes32 permissionsHash;
        bool approved;
        bool revoked;
        // Raised by every change, so that a decision can name the state that was reviewed.
        // Zero means that there is no such tool.
        uint64 revision;
    }

    enum Change { Registered, Approved, Revoked, Restored }

    uint256 public constant VERSION = 1;
    // These bound the gas of one page, so that no entry can make a list unreadable.
    uint256 private constant MAX_PAGE = 50;
    uint256 private constant MAX_NAME_BYTES = 1024;
    uint256 private constant MAX_VERSION_BYTES = 32;

    address public owner;
    mapping(address => bool) public isApprover;
    mapping(bytes32 => Tool) private tools;
    // A list for each publisher, so that a stranger's entries cost a reader nothing.
    mapping(address => bytes32[]) private published;

    event ToolChanged(
        bytes32 indexed id, address indexed publisher, address indexed by, Change change, Tool tool
    );
    event ApproverSet(address indexed account, bool isApprover);

    error NotOwner();
    error NotApprover();
    error NoSuchTool();
    error StaleReview();
    error BadLength();

    constructor(address[] memory approvers) {
        owner = msg.sender;
        for (uint256 i = 0; i < approvers.length; i++) {
            setApprover(approvers[i], true);
        }
    }

    function setApprover(address account, bool may) public {
        if (msg.sender != owner) revert NotOwner();
        isApprover[account] = may;
        emit ApproverSet(account, may);
    }

    /// Pins a manifest under the sender's address, unapproved. A revocation stays.
    /// `revision` is the current one, or 0 for a new tool.
    function register(
        string calldata name,
        string calldata version,
        bytes32 manifestHash,
        bytes32 permissionsHash,
        uint64 revision
    ) external {
        if (!fits(name, MAX_NAME_BYTES) || !fits(version, MAX_VERSION_BYTES)) revert BadLength();
        bytes32 id = idOf(msg.sender, name);
        Tool storage tool = revision == 0 ? tools[id] : existing(id);
        if (tool.revision != revision) revert StaleReview();
        if (revision == 0) {
            tool.name = name;
            published[msg.sender].push(id);
        }
        tool.version = version;
        tool.manifestHash = manifestHash;
        tool.permissionsHash = permissionsHash;
        tool.approved = false;
        changed(id, msg.sender, Change.Registered);
    }

    /// Does not undo a revocation.
    function approve(
        address publisher, string calldata name, string calldata version, uint64 revision
    ) external {
        bytes32 id = idOf(publisher, name);
        reviewed(id, version, revision).approved = true;
        changed(id, publisher, Change.Approved);
    }

    /// Names no revision: stopping a tool must not lose a race. Its publisher may do it too.
    function revoke(address publisher, string calldata name) external {
        if (msg.sender != publisher && !isApprover[msg.sender]) revert NotApprover();
        bytes32 id = idOf(publisher, name);
        existing(id).revoked = true;
        changed(id, publisher, Change.Revoked);
    }

    /// Undoes a revocation, and approves nothing.
    function restore(
        address publisher, string calldata name, string calldata version, uint64 revision
    ) external {
        bytes32 id = idOf(publisher, name);
        reviewed(id, version, revision).revoked = false;
        changed(id, publisher, Change.Restored);
    }

    function idOf(address publisher, string calldata name) public pure returns (bytes32) {
        return keccak256(abi.encode(publisher, name));
    }

    function get(address publisher, string calldata name) external view returns (Tool memory) {
        return tools[idOf(publisher, name)];
    }

    /// In the order of first registration, which never changes.
    function list(address publisher, uint256 offset)
        external view returns (Tool[] memory page, uint256 total)
    {
        bytes32[] storage ids = published[publisher];
        total = ids.length;
        uint256 left = offset < total ? total - offset : 0;
        page = new Tool[](left < MAX_PAGE ? left : MAX_PAGE);
        for (uint256 i = 0; i < page.length; i++) {
            page[i] = tools[ids[offset + i]];
        }
    }

    function existing(bytes32 id) private view returns (Tool storage tool) {
        tool = tools[id];
        if (tool.revision == 0) revert NoSuchTool();
    }

    function reviewed(bytes32 id, string calldata version, uint64 revision)
        private view returns (Tool storage tool)
    {
        if (!isApprover[msg.sender]) revert NotApprover();
        tool = existing(id);
        bool isSameVersion = keccak256(bytes(tool.version)) == keccak256(bytes(version));
        if (tool.revision != revision || !isSameVersion) revert StaleReview();
    }

    function changed(bytes32 id, address publisher, Change change) private {
        tools[id].revision++;
        emit ToolChanged(id, publisher, msg.sender, change, tools[id]);
    }

    function fits(string calldata text, uint256 most) private pure returns (bool) {
        return bytes(text).length > 0 && bytes(text).length <= most;
    }
}
